import ssl

import pytest
import trustme

from automations.nodes import sql as sql_node
from automations.nodes import sql_tls
from devtools.servers import Postgres
from tests.building import flow, node, statuses
from tests.conftest import need

pytest.importorskip("psycopg", reason="sql.query needs psycopg 3")

CA, OTHER_CA = trustme.CA(), trustme.CA()
ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def server():
    need("initdb")
    made = Postgres()
    made.use_tls(CA.issue_cert("db.shop.test").private_key_and_cert_chain_pem.bytes())
    with made:
        yield made


@pytest.fixture
def connect(server, store, engine, monkeypatch):
    """Gives whether the connection is encrypted, or else the error."""
    monkeypatch.setattr(sql_node, "allowed_addresses", lambda host, port: ["127.0.0.1"])
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)

    def run(options="", host="db.shop.test", port=server.port):
        store("DB", f"postgresql://postgres@{host}:{port}/postgres?{options}")
        step = engine.run_node("sql.query", {"secret": "DB", "query": ENCRYPTED})
        run.logs = str(step["logs"])
        return step["error"] or step["output"]["rows"][0]["ssl"]

    return run


def test_the_certificate_and_its_name_are_checked(connect, monkeypatch, tmp_path, flows):
    for options in ("", "sslrootcert=system", "sslmode=verify-full", "sslmode=verify-ca"):
        assert "add sslrootcert=secret:NAME" in connect(options)
    assert "certificate verify failed" in connect(host="127.0.0.1"), "A listed host does not fall back to no TLS."
    assert statuses(flows.run(flow(node("q", "sql.query", secret="DB", query="SELECT 1"))), "q") == ["failed"]

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    assert "set SSL_CERT_FILE" in connect()
    CA.cert_pem.write_to_path(tmp_path / "roots.pem")
    assert (connect(), connect("sslrootcert=system")) == (True, True)
    for options in ("", "sslmode=verify-ca"):
        assert "does not match host name" in connect(options, host="other.shop.test")


def test_the_systems_roots_exist(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    assert len(ssl.create_default_context(cafile=sql_tls._system_roots()).get_ca_certs()) > 10


def test_a_providers_own_ca(connect, store, tmp_path):
    bundle = (OTHER_CA.cert_pem.bytes() + CA.cert_pem.bytes()).decode()
    for pasted in (bundle, bundle.replace("\n", ""), bundle.replace("\n", " "), bundle.replace("\n", "\r\n")):
        store("CA", pasted)
        assert connect("sslrootcert=secret:CA") is True
    assert "does not match" in connect("sslrootcert=secret:CA&sslmode=require", host="other.shop.test")
    assert connect("sslrootcert=secret:CA&sslmode=verify-ca", host="other.shop.test") is True
    store("CA", OTHER_CA.cert_pem.bytes().decode())
    assert "certificate verify failed" in connect("sslrootcert=secret:CA")
    store("CA", "/some/where.pem")
    assert "holds no certificate" in connect("sslrootcert=secret:CA")
    CA.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert "cannot name a file" in connect(f"sslrootcert={tmp_path}/ca.pem")


def test_going_without_the_check_or_without_tls(connect, postgres):
    assert (connect("sslmode=require"), "is not checked" in connect.logs) == (True, True)
    assert connect("sslmode=disable") is False
    assert "add sslmode=disable" in connect(port=postgres.port)
    assert connect(host="127.0.0.1", port=postgres.port) is False
