import socket

import pytest

from automations.graph.issues import InvalidFlow
from automations.nodes import sql as sql_node
from tests.building import flow, node, statuses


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
