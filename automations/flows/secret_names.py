"""Keeping a token out of the settings that take a secret's name. No message here repeats what such a setting holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from automations.access import rules, secrets
from automations.access.backends import User
from automations.errors import Conflict, Invalid
from automations.flows.finding import locked
from automations.graph.issues import InvalidFlow, Issues
from automations.graph.picked import Place, written
from automations.graph.registry import NODE_TYPES
from automations.models import Flow, Secret
from automations.values import Json

CODE = "pasted-secret"

# Many tokens are valid names too. So a name that is not stored yet has to be made of words, as no generated token is.
_WORD = r"(?:[A-Z]{1,15}[0-9]{0,2}|[A-Z0-9]{1,4})"
_IN_CAPITALS = re.compile(rf"(?=[A-Z]){_WORD}(?:_{_WORD}){{0,7}}")
_IN_LOWER_CASE = re.compile(r"(?:[a-z]{1,15}[0-9]?_){1,7}(?:key|token|secret|password|url|database|db|session|webhook)")
_PASTED = (
    "A setting that takes a secret's name holds something else, perhaps the token itself. Store the token as a secret,"
    " and give its name. A name that is not stored yet has to be words in capitals, such as STRIPE_KEY."
)


def is_plainly_a_name(text: str) -> bool:
    return len(text) <= 100 and bool(_IN_CAPITALS.fullmatch(text) or _IN_LOWER_CASE.fullmatch(text))


def issues_of(document: Json, organization_id: Any) -> Issues:
    """The document is a flow file, which may have errors. Disabled nodes count, as they are stored too."""
    issues = Issues()
    for node in dict.fromkeys(node for node, _ in _pasted(document, organization_id)):
        issues.add(CODE, node, _PASTED)
    return issues


def require_names(document: Json, organization_id: Any) -> None:
    """Call it before a flow file is stored in any way."""
    if issues := issues_of(document, organization_id):
        raise InvalidFlow(issues)


def without_values(document: Json, organization_id: Any) -> Json:
    """Changes the document, emptying the settings that `require_names` refuses."""
    for _, (holder, key) in _pasted(document, organization_id):
        holder[key] = ""
    return document


def store_new(user: User, flow: Flow, name: str, value: str, hosts: list[str], *, signing: bool) -> Secret:
    """A secret for a flow that is being edited. It never replaces one, which other flows may depend on."""
    rules.require(user, rules.CHANGE_SECRET, flow.organization)
    if not is_plainly_a_name(name):
        raise Invalid("Name it with words in capitals, such as STRIPE_KEY. Everyone who builds flows sees the name.")
    with locked(flow):
        if Secret.objects.filter(organization=flow.organization_id, name=name).exists():
            raise Conflict(f'There is already a secret called "{name}". Choose that one, or another name.')
        return secrets.set_secret(user, flow.organization, name, value, hosts=hosts, signing=signing)


def require_name(user: User, flow: Flow, text: str) -> None:
    """Refuse what a save would, before the editor puts it into the flow."""
    rules.require_edit(user, flow)
    if _not_names({text}, flow.organization_id):
        raise Invalid(_PASTED)


def _not_names(texts: set[str], organization_id: Any) -> set[str]:
    doubtful = {text for text in texts if not is_plainly_a_name(text)}
    if doubtful:
        # All names are read and compared here, as a token in a query would reach the database's log.
        doubtful -= set(Secret.objects.filter(organization=organization_id).values_list("name", flat=True))
    return doubtful


def _pasted(document: Json, organization_id: Any) -> list[tuple[str, Place]]:
    found = [(node["name"], place, str(place[0][place[1]])) for node in document["nodes"] for place in _places(node)]
    doubtful = _not_names({text for *_, text in found}, organization_id)
    return [(node, place) for node, place, text in found if text in doubtful]


def _places(node: Json) -> list[Place]:
    settings, kind = node.get("settings", {}), NODE_TYPES.get(node["type"])
    if kind is None:  # misspelt, or not installed here
        return list(_called_secret(settings))
    found = list(_called_secret(settings.get("definition"))) if kind.name == "browser.action" else []
    if kind.name in ("http.request", "http.paginate"):
        found += _guessed_in_auth(settings)
    with suppress(Exception):  # a broken node type, which validation reports
        found += written(kind, settings, "secret")
    return found


def _guessed_in_auth(settings: Json) -> list[Place]:
    """Where other tools take the token. Such a node is not valid, but a draft is stored with its errors."""
    auth = settings.get("auth")
    keys = auth.keys() & {"token", "password", "key", "value"} if isinstance(auth, dict) else ()
    places: list[Place] = [(settings, "auth"), *((auth, key) for key in keys)]
    return [(holder, key) for holder, key in places if isinstance(text := holder.get(key), str) and text]


def _called_secret(part: Json) -> Iterator[Place]:
    if isinstance(part, dict) and isinstance(part.get("secret"), str) and part["secret"]:
        yield part, "secret"
    if isinstance(part, dict | list):
        for child in part.values() if isinstance(part, dict) else part:
            yield from _called_secret(child)
