"""Executing runs. Start at `loop`, then `executor`."""
