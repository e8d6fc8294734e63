import base64
import json
import threading
from urllib.parse import parse_qs, quote

import pytest
from django.db import connection

from automations.access import encryption, secrets
from automations.errors import Denied, Error
from automations.models import AuditEntry, Grant, Run, Secret, Step
from automations.references.secrets import Secrets
from automations.runs import clock, transitions
from automations.runs.worker.executor import execute
from tests.building import flow, node, step
from tests.endpoint import Endpoint
from tests.organizations import BASICS, grant

VALUE = 'hunter2 "é/+&<pass'
BEARER = {"type": "bearer", "secret": "KEY"}


@pytest.fixture
def store(acme):
    grant(acme.teammate, acme.org, "change_secret")

    def put(name="KEY", value=VALUE, hosts=("127.0.0.1",), **options):
        return secrets.set_secret(acme.teammate, acme.org, name, value, hosts=hosts, **options)

    put()
    return put


@pytest.fixture
def call(acme, store, endpoint):
    def run(url=endpoint.url, **settings):
        return acme.flows.run(flow(node("a", "http.request", url=url, retry={"attempts": 1}, **settings)))

    return run


def everything_stored():
    return str([list(model.objects.values()) for model in (Run, Step, Secret, Grant, AuditEntry)])


def test_the_ways_of_sending_one(call, endpoint, store):
    store(value="plain-value")
    call(auth=BEARER)
    call(auth={"type": "basic", "username": "ana", "secret": "KEY"})
    call(auth={"type": "header", "name": "X-Key", "secret": "KEY"})
    call(auth={"type": "query", "name": "key", "secret": "KEY"})
    run = call(method="POST", json={"token": "is {{ secrets.KEY }}"})
    bearer, basic, header, query, body = endpoint.calls
    assert bearer.headers["authorization"] == "Bearer plain-value"
    assert basic.headers["authorization"] == "Basic " + base64.b64encode(b"ana:plain-value").decode()
    assert (header.headers["x-key"], query.path) == ("plain-value", "/?key=plain-value")
    assert (json.loads(body.body), step(run, "a")["input"]["json"]) == (
        {"token": "is plain-value"},
        {"token": "is [secret]"},
    )
    assert "plain-value" not in everything_stored()


@pytest.mark.parametrize("status", [200, 400])
def test_an_echo_is_masked_in_every_encoding_even_where_it_is_cut(call, endpoint, status):
    encoded = [base64.b64encode(b"x" * shift + VALUE.encode()).decode() for shift in range(3)]
    echo = " ".join([VALUE, quote(VALUE), json.dumps(VALUE), VALUE.upper(), *encoded])
    endpoint.reply("/", status, ("." * 495 + echo).encode(), X_Echo=quote(VALUE))
    run = call(auth=BEARER)
    assert "[secr" in str(run["error"] or run["output"])
    assert "hunt" not in everything_stored().lower()
    assert not any(each[8:20] in everything_stored() for each in encoded)


def test_a_short_one_is_masked_as_a_word_and_never_in_a_key(call, endpoint, store):
    store(value="test")
    credential = base64.b64encode(b"ana:test").decode()
    kept = {"test": 1, "latest": "Test the latest tests"}
    body = kept | {"echo": f"ana:test, pw%3Dtest, Basic {credential}"}
    endpoint.reply("/", 200, json.dumps(body).encode(), Content_Type="application/json")
    output = call(auth={"type": "basic", "username": "ana", "secret": "KEY"})["output"]
    assert output["body"] == kept | {"echo": "ana:[secret], pw%3D[secret], Basic [secret]"}


def test_a_short_one_breaks_neither_a_number_nor_a_binary_file():
    used = Secrets()
    used.conceal("1234", "secret", "long-enough")
    assert used.mask([1234, 12345, 1234.5, "long-enough", {"a-long-enough": 1}]) == [
        *["[secret]", 12345, 1234.5, "[secret]"],
        {"a-[secret]": 1},
    ]
    assert used.mask_file(b"\0 1234 long-enough") == b"\0 1234 [secret]"
    assert used.mask_file(b'{"1234": "1234"}') == b'{"1234": "[secret]"}'


def test_a_projects_node_reads_one_and_cannot_spill_it(acme, store, on_call, caplog):
    def spill(ctx, fail):
        ctx.log(secret := ctx.secret("KEY"))
        if fail:
            raise ValueError(secret)
        return {secret: [len(secret), secret]}

    on_call(spill)
    assert acme.flows.output(flow(node("a", "probe.external"))) == {"[secret]": [len(VALUE), "[secret]"]}
    assert acme.flows.run(flow(node("a", "probe.external", value=True)))["error"] == "a: ValueError: [secret]"
    assert "hunter2" not in everything_stored() + caplog.text


@pytest.mark.parametrize("hosts", [[], ["example.com"], ["127.0.0.1:1"], ["*.127.0.0.1"]])
@pytest.mark.usefixtures("unchecked")
def test_it_goes_only_to_its_hosts(call, endpoint, store, hosts):
    store(hosts=hosts)
    for settings in ({"auth": BEARER}, {"query": {"k": "{{ secrets.KEY }}"}}):
        assert 'The secret "KEY" may go' in call(**settings)["error"]
    assert endpoint.calls == []


@pytest.mark.usefixtures("unchecked")
def test_not_in_the_clear_nor_under_another_host_name(call, endpoint, store, settings):
    assert "Host header" in call(auth=BEARER, headers={"Host": "other.example"})["error"]
    settings.AUTOMATIONS_ALLOW_HOSTS = ["127.0.0.0/8"]
    assert "https" in call(auth=BEARER)["error"]
    store(hosts=["http://127.0.0.1"])
    assert (call(auth=BEARER)["error"], len(endpoint.calls)) == (None, 1)


def test_not_along_a_redirect_to_another_origin(call, endpoint):
    with Endpoint() as other:
        endpoint.reply("/", 307, Location=other.url, times=2)
        assert call(auth=BEARER)["error"] is None
        assert "another origin" in call(method="POST", text="{{ secrets.KEY }}")["error"]
    assert [each.headers["authorization"] for each in other.calls] == [None]


def test_neither_a_library_nor_a_bad_url_spills_it(call, store, caplog):
    caplog.set_level("DEBUG")
    call(auth={"type": "query", "name": "key", "secret": "KEY"})
    assert "key=" not in caplog.text
    store(value="hunter2#9")
    assert "does not start with" in call("{{ secrets.KEY }}")["error"]
    assert "hunter2" not in everything_stored() + caplog.text


def test_its_name_is_literal_and_code_never_sees_it(acme, call):
    assert "no secret called" in call(auth={"type": "bearer", "secret": '{{ "KEY" }}'})["error"]
    assert "NameError" in acme.flows.run(flow(node("a", "core.code", code="item or secrets.KEY")))["error"]


@pytest.mark.usefixtures("unchecked")
def test_who_may_use_change_and_list_it(acme, call, store, endpoint):
    store(roles=["finance"])
    assert "limited to roles" in call(auth=BEARER)["error"]
    store(roles=["finance", "owner"])
    assert call(auth=BEARER)["error"] is None
    assert (
        "no secret called"
        in acme.far_flows.run(flow(node("a", "http.request", url=endpoint.url, auth=BEARER)))["error"]
    )
    for user in (acme.owner, acme.outsider):
        with pytest.raises(Denied):
            secrets.set_secret(user, acme.org, "KEY", "mine")
    with pytest.raises(Denied):
        secrets.list_secrets(acme.outsider, acme.org)
    assert list(map(secrets.summary, secrets.list_secrets(acme.owner, acme.org))) == [
        {"name": "KEY", "hosts": ["127.0.0.1"], "roles": ["finance", "owner"], "signing": False}
    ]


def test_keys_rotate(acme, store, settings):
    grant(acme.owner, acme.org, *BASICS)
    settings.AUTOMATIONS_ENCRYPTION_KEYS = ["new"]
    assert encryption.rotate_keys() == 1
    settings.SECRET_KEY = "the old one is gone"
    assert secrets.reveal(acme.owner, acme.org, "KEY").value == VALUE
    settings.AUTOMATIONS_ENCRYPTION_KEYS = ["wrong"]
    with pytest.raises(Error, match="AUTOMATIONS_ENCRYPTION_KEYS"):
        secrets.reveal(acme.owner, acme.org, "KEY")


class TestOAuth2:
    """Against a stand-in that answers as RFC 6749 says."""

    @pytest.fixture
    def auth(self, endpoint):
        for number in range(1, 5):
            answer = {"access_token": f"access-{number}", "expires_in": 600, "refresh_token": f"refresh-{number}"}
            endpoint.reply("/token", 200, json.dumps(answer).encode())
        return {"type": "oauth2", "token_url": f"{endpoint.url}/token", "client_id": "app", "secret": "KEY"}

    def forms(self, endpoint):
        return [parse_qs(each.body.decode()) for each in endpoint.calls if each.path == "/token"]

    def test_a_token_is_reused_until_it_expires_or_is_refused(self, call, endpoint, auth):
        endpoint.reply("/", 200, b"you sent access-1")
        assert call(auth=auth)["output"]["body"] == "you sent [secret]"
        call(auth=auth)
        clock.skip(600)
        endpoint.reply("/", 401)
        assert call(auth=auth)["error"] is None
        sent = [each.headers["authorization"] for each in endpoint.calls if each.path == "/"]
        assert sent == [f"Bearer access-{number}" for number in (1, 1, 2, 3)]
        assert self.forms(endpoint) == [{"grant_type": ["client_credentials"]}] * 3
        assert "access-" not in everything_stored()

    def test_each_audience_gets_its_own_token(self, call, endpoint, auth):
        for target in ({"audience": "a"}, {"resource": "b"}, {"audience": "a"}):
            call(auth=auth | target)
        asked = {"grant_type": ["client_credentials"]}
        assert self.forms(endpoint) == [asked | {"audience": ["a"]}, asked | {"resource": ["b"]}]

    @pytest.mark.parametrize("status", [200, 400])
    def test_a_refusal_gives_its_reason(self, call, endpoint, auth, status):
        refusal = {"trace": "x" * 600, "error": "invalid_client", "error_description": f"{VALUE} has expired"}
        endpoint.reply("/refusing", status, json.dumps(refusal).encode())
        error = call(auth=auth | {"token_url": f"{endpoint.url}/refusing"})["error"]
        assert error == "a: 127.0.0.1 gave no access token: invalid_client: [secret] has expired"

    def test_a_refresh_token_that_is_spent_gives_way_to_the_next(self, call, endpoint, auth, store):
        store("REFRESH", "refresh-0")
        for scope in ("read", "write"):
            store()
            call(auth={**auth, "refresh_token": "REFRESH", "client_auth": "body", "scope": scope})
            clock.skip(600)
        assert [(form["refresh_token"], form["client_secret"]) for form in self.forms(endpoint)] == [
            ([f"refresh-{number}"], [VALUE]) for number in range(2)
        ]

    @pytest.mark.django_db(transaction=True)
    def test_ten_runs_that_meet_one_expired_token_refresh_it_once(self, acme, call, endpoint, auth):
        call(auth=auth)
        clock.skip(600)
        document = flow(node("a", "http.request", url=endpoint.url, auth=auth))
        claimed, together = (
            [transitions.claim_one(acme.flows.start(document)) for _ in range(10)],
            threading.Barrier(10),
        )

        def serve(claim):
            together.wait()
            execute(claim, lambda: False)
            connection.close()

        threads = [threading.Thread(target=serve, args=[claim]) for claim in claimed]
        for act in (threading.Thread.start, threading.Thread.join):
            list(map(act, threads))
        assert (len(self.forms(endpoint)), Run.objects.filter(status="succeeded").count()) == (2, 11)
