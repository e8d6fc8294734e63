"""The webhook endpoint and the REST API."""
