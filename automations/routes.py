"""Public. Adding routes to the REST API."""

from automations.api.routing import InOrganization, Paging, Rows, route
from automations.api.shapes import Gone, Page

__all__ = ["Gone", "InOrganization", "Page", "Paging", "Rows", "route"]
