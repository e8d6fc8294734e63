"""An app with the node that the workload with a commit per step needs."""
