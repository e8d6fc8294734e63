"""From a flow file to a plan that the engine can walk, or to the issues that stand in the way."""
