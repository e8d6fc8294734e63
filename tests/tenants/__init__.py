"""A project with tenants of its own."""
