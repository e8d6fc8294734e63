"""The event bus: what can happen, who caused it, and who hears of it."""
