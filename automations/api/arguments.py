"""A request's query, as a route's arguments. A part that was passed over could widen what the request changes."""

from collections.abc import Mapping

from rest_framework.request import Request

from automations import values
from automations.api.routing import InOrganization, Route
from automations.errors import Invalid, suggestion
from automations.flows.finding import find_flow
from automations.graph.issues import parse


def from_query(route: Route, request: Request, path_parts: Mapping[str, object]) -> dict[str, object]:
    pairs = ((name, each) for name, texts in request.query_params.lists() for each in texts)
    # An empty filter is none, as forms send it. In a change, it is more likely a script's unset variable.
    given = values.gather((name, each) for name, each in pairs if each or route.writes)
    known = list(route.query.model_fields if route.query else ())
    arguments: dict[str, object] = {}
    # A client may name its organization in every request that has no body, needed or not.
    if "organization" not in known and (route.names_flow or not route.body):
        place = parse(InOrganization, {"organization": given.pop("organization", None)})
        if route.names_flow and (organization := place.named_organization(request.user)):
            arguments["flow"] = str(find_flow(request.user, str(path_parts["flow"]), organization).id)
    for name in given:
        if name not in known:
            in_body = name in getattr(route.body, "model_fields", ())
            advice = " It belongs in the body." if in_body else suggestion(name, known)
            raise Invalid(f"The query takes no {values.describe(name)} here.{advice}")
    if route.query:
        arguments["query"] = parse(route.query, given)
    return arguments
