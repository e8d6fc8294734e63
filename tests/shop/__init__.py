"""A project's own models and events."""
