import base64
import socket
import ssl

import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured

from automations.conf import config
from automations.errors import Denied, OutcomeUnknown, PermanentError, TemporaryError
from automations.net import http
from devtools.processes import free_port
from tests.endpoint import Endpoint
from tests.tunnels import Tunnels


@pytest.fixture
def tunnels(settings, monkeypatch):
    def resolve(host, *arguments, real=socket.getaddrinfo, **options):
        if host == "unknown.localhost":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with Tunnels() as made:
        settings.AUTOMATIONS_PROXY = made.url
        yield made


def get(url, **options):
    return http.request("GET", url, {}, None, 10, **options)


def test_it_tunnels_to_the_checked_address_and_verifies_the_name(tunnels, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    with Endpoint(tls) as endpoint:
        port = endpoint.server_port
        answer = get(f"https://shop.localhost:{port}/a")
        with pytest.raises(TemporaryError, match="certificate"):
            get(f"https://other.localhost:{port}/a")
    assert (answer.status, "via" in answer.headers) == (200, False)
    assert tunnels.asked == [(f"127.0.0.1:{port}", "Basic YW5hOnBAc3M=")] * 2
    [seen] = endpoint.calls
    assert (seen.headers["host"], seen.headers["proxy-authorization"]) == (f"shop.localhost:{port}", None)


def test_the_guard_holds_behind_it_and_along_redirects(tunnels, endpoint, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = ["partner.localhost"]
    endpoint.reply("/", 302, Location=f"{endpoint.url}/inner")
    with pytest.raises(Denied, match="not a public address"):
        get(f"http://partner.localhost:{endpoint.server_port}")
    assert (len(tunnels.asked), endpoint.paths) == (1, ["/"])


def test_a_name_that_only_the_proxy_knows_must_be_listed(tunnels, endpoint, settings):
    place = f"unknown.localhost:{endpoint.server_port}"
    with pytest.raises(TemporaryError, match="AUTOMATIONS_ALLOW_HOSTS"):
        get(f"http://{place}")
    settings.AUTOMATIONS_ALLOW_HOSTS = ["unknown.localhost"]
    assert (get(f"http://{place}").status, tunnels.asked[0][0]) == (200, place)


@pytest.mark.parametrize(
    ("host", "exempt", "tunnelled"),
    [
        ("a.shop.localhost", ".shop.localhost", 0),
        ("127.0.0.1", "127.0.0.0/8", 0),
        ("myshop.localhost", "shop.localhost", 1),
    ],
)
def test_exempt_hosts_are_reached_directly(tunnels, endpoint, settings, host, exempt, tunnelled):
    settings.AUTOMATIONS_NO_PROXY = [exempt]
    assert (get(f"http://{host}:{endpoint.server_port}").status, len(tunnels.asked)) == (200, tunnelled)


@pytest.mark.parametrize(("status", "failure"), [(407, PermanentError), (502, TemporaryError), (None, TemporaryError)])
def test_a_change_that_the_proxy_stops_was_not_made(tunnels, endpoint, settings, status, failure):
    tunnels.status = status
    if status is None:
        settings.AUTOMATIONS_PROXY = f"http://ana:hidden@127.0.0.1:{free_port()}"
    with pytest.raises(failure, match="proxy") as raised:
        http.request("POST", endpoint.url, {}, b"x", 10, changes=True)
    assert not isinstance(raised.value, OutcomeUnknown)
    assert ("hidden" in str(raised.value), endpoint.calls) == (False, [])


def test_its_password_may_be_written_as_it_is_and_goes_only_to_it(tunnels, endpoint, settings):
    settings.AUTOMATIONS_PROXY = f"http://ana:p@ss word@127.0.0.1:{tunnels.server_port}"
    get(endpoint.url)
    assert tunnels.asked[0][1] == f"Basic {base64.b64encode(b'ana:p@ss word').decode()}"
    assert "proxy-authorization" not in endpoint.calls[0].headers


def test_the_environments_proxy_is_not_used(endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert get(endpoint.url).status == 200


def test_a_bad_setting_is_named_without_its_password(settings):
    settings.AUTOMATIONS_PROXY = "ana:hidden@proxy:3128"
    with pytest.raises(ImproperlyConfigured, match=r"AUTOMATIONS_PROXY.*http://") as raised:
        config()
    assert "hidden" not in str(raised.value)
