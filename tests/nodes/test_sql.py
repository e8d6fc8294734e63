import select
import socket
import threading
from contextlib import suppress

import pytest

from automations.graph.issues import InvalidFlow
from automations.nodes import sql as sql_node
from tests.building import flow, node, statuses

pytest.importorskip("psycopg", reason="sql.query needs psycopg 3")


@pytest.fixture
def sql(postgres, store, engine):
    store("DB", postgres.create("outside").replace("postgres@", "postgres:hunter2pass@"))
    return lambda query, *parameters, **more: engine.run_node(
        "sql.query", {"secret": "DB", "query": query, "parameters": parameters, **more}
    )


def test_values_are_bound_and_come_back_whole(sql):
    sql("CREATE TABLE t (a text, b numeric, c bigint, d jsonb, e date)", read_only=False)
    row = {"a": "'); DROP TABLE t; --%s", "b": "19.90", "c": 8202522731445525542, "d": {"x": [1]}, "e": "2030-01-02"}
    assert sql("INSERT INTO t VALUES ($1, $2, $3, $4, $5)", *row.values(), read_only=False)["output"]["count"] == 1
    assert sql("SELECT * FROM t WHERE a LIKE '%DROP%' AND c = ANY($1)", [1, row["c"]])["output"]["rows"] == [row]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("CREATE TABLE t ()", "read-only"),
        ("COMMIT; CREATE TABLE t ()", "multiple commands"),
        ("SELECT 1 a, 2 a", "same name"),
        ("SELECT repeat('x', 6000000)", "MAX_OUTPUT_BYTES"),
        ("SELECT 'hunter2pass'::int", '"[secret]"'),
    ],
)
def test_refusals(sql, query, message):
    assert message in sql(query)["error"]


def test_a_query_takes_no_references(sql):
    with pytest.raises(InvalidFlow, match="parameters"):
        sql("SELECT {{ trigger.a }}")


@pytest.mark.parametrize(("query", "attempts"), [("SELECT pg_sleep(9)", 3), ("SELECT nothing", 1)])
def test_only_passing_errors_are_retried(sql, flows, query, attempts):
    run = flows.run(flow(node("q", "sql.query", secret="DB", query=query, timeout_seconds=0.05)))
    assert statuses(run, "q") == ["failed"] * attempts


def test_the_connection_passes_the_guard(sql, store, postgres, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = []
    assert "AUTOMATIONS_ALLOW_HOSTS" in sql("SELECT 1")["error"]
    store("DB", f"{postgres.url()}?hostaddr=127.0.0.1")
    assert "may set only" in sql("SELECT 1")["error"]


def test_awkward_values(sql):
    query = "SELECT $1::numeric a, $2::jsonb b, 2 = ANY($3) c, 0.00000001 d, interval '1 month' e"
    assert sql(query, 1234567890123.456, [{"x": 1}], [1.5, 2])["output"]["rows"] == [
        {"a": "1234567890123.456", "b": [{"x": 1}], "c": True, "d": "0.00000001", "e": "P1M"}
    ]


@pytest.mark.parametrize("option", ["sslmode=require", "sslrootcert=system"])
def test_a_server_without_the_tls_that_is_asked_for_is_not_retried(store, postgres, flows, option):
    store("DB", f"{postgres.url()}?{option}")
    run = flows.run(flow(node("q", "sql.query", secret="DB", query="SELECT 1")))
    assert (statuses(run, "q"), "support SSL" in run["error"]) == (["failed"], True)


def test_a_secrets_hosts_and_a_name_with_several_addresses(sql, store, postgres, monkeypatch):
    monkeypatch.setattr(sql_node, "allowed_addresses", lambda host, port: ["127.0.0.2", "127.0.0.1"])
    url = f"{postgres.url().replace('127.0.0.1', 'db.shop.test')}?sslmode=disable"
    store("DB", url, hosts=["*.shop.test"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.2", postgres.port))
        assert sql("SELECT 1 a")["output"]["rows"] == [{"a": 1}]
    store("DB", url, hosts=["other.shop.test"])
    assert "may go only to other.shop.test" in sql("SELECT 1")["error"]


class Relay:
    """Passes connections on to PostgreSQL. Once `fatal` has gone through, it hangs up or falls silent."""

    def __init__(self, port, fatal, *, hangs_up):
        self.port, self.fatal, self.hangs_up = port, fatal, hangs_up
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        is_cut = False
        with client, socket.create_connection(("127.0.0.1", self.port)) as server, suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65_536):
                if source is client:
                    if self.fatal and self.fatal in data:
                        is_cut, self.fatal = True, None
                    server.sendall(data)
                elif not is_cut:
                    client.sendall(data)
                elif self.hangs_up:
                    return


@pytest.mark.parametrize(
    ("fatal", "hangs_up", "attempts", "code"),
    [(b"COMMIT", True, 1, "outcome-unknown"), (b"COMMIT", False, 1, "outcome-unknown"), (b"INSERT", True, 2, None)],
)
def test_a_write_whose_connection_is_lost_happens_once(sql, store, postgres, flows, fatal, hangs_up, attempts, code):
    sql("CREATE TABLE t (n int)", read_only=False)
    relay = Relay(postgres.port, fatal, hangs_up=hangs_up)
    with relay.listener:
        store("RELAYED", f"postgresql://postgres@127.0.0.1:{relay.listener.getsockname()[1]}/outside?sslmode=disable")
        write = {"query": "INSERT INTO t VALUES (1)", "read_only": False, "timeout_seconds": 1}
        run = flows.run(flow(node("q", "sql.query", secret="RELAYED", **write)))
    assert (len(statuses(run, "q")), run["error_code"]) == (attempts, code)
    assert sql("SELECT n FROM t")["output"]["count"] == 1


def test_a_write_that_its_commit_refuses_fails_plainly(sql, flows):
    sql("CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)", read_only=False)
    run = flows.run(flow(node("q", "sql.query", secret="DB", query="INSERT INTO t VALUES (1), (1)", read_only=False)))
    assert (run["error_code"], "duplicate key" in run["error"]) == ("failed", True)
