import json

import pytest

import automations
from automations.flows import subscriptions
from tests.harness import drain

EVENTS = [f"feature_flag.{what}" for what in ("created", "updated", "deleted")]


def test_events_reach_webhooks_and_never_flows(acme, owner, outsider, endpoint):
    subscriptions.subscribe(acme.owner, acme.org, endpoint.url, EVENTS)
    with pytest.raises(automations.Invalid, match="feature_flag"):
        owner.listen(EVENTS[0])
    for person in (owner, outsider):
        person.make("flags/", name="beta")
    for _ in range(2):
        owner.ok("PUT", "flags/beta/", organization=acme.org.pk, enabled=True)
    owner.ok("DELETE", "flags/beta/", organization=acme.org.pk)
    drain()
    sent = [json.loads(call.body) for call in endpoint.calls]
    assert [(each["type"], each["data"]["enabled"]) for each in sent] == [
        *zip(EVENTS, [False, True, True], strict=True)
    ]


def test_who_may_do_what(acme, owner, teammate, outsider):
    owner.make("flags/", name="beta")
    here = {"organization": acme.org.pk}

    def answers(person):
        added = person.call("POST", "flags/", name="beta", **here)
        others = [person.call(method, "flags/beta/", **here) for method in ("GET", "PUT", "DELETE")]
        return [each.status_code for each in (added, *others)]

    assert [len(person.rows("flags/")) for person in (owner, teammate, outsider)] == [1, 1, 0]
    assert [answers(each) for each in (teammate, outsider, owner)] == [
        [403, 200, 403, 403],
        [404] * 4,
        [400, *[200] * 3],
    ]
