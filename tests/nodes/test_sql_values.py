import pytest

from devtools.servers import Pooler
from tests.conftest import need

pytest.importorskip("psycopg", reason="sql.query needs psycopg 3")


@pytest.fixture
def sql(postgres, store, engine):
    """Through PgBouncer in transaction mode, which has three connections to hand round."""
    need("pgbouncer")
    with Pooler(postgres) as pooler:
        store("DB", postgres.create("pooled").replace(str(postgres.port), str(pooler.port)))

        def run(query, *parameters, **more):
            step = engine.run_node("sql.query", {"secret": "DB", "query": query, "parameters": parameters, **more})
            return step["error"] or step["output"]["rows"]

        yield run


def test_a_pooled_connection_keeps_nothing_of_a_statement(sql):
    sql("CREATE TABLE t (n int)", read_only=False)
    for number in range(4):
        assert "read-only" in sql("INSERT INTO t VALUES ($1)", number)
        assert "multiple commands" in sql("COMMIT; INSERT INTO t VALUES (9)")
        assert sql("INSERT INTO t VALUES ($1) RETURNING n", number, read_only=False) == [{"n": number}]
    assert "statement timeout" in sql("SELECT pg_sleep(9)", timeout_seconds=0.05)
    state = "SELECT count(*) n, (SELECT count(*) FROM pg_prepared_statements) kept, pg_sleep(0.06) FROM t"
    assert [sql(state)[0] for _ in range(3)] == [{"n": 4, "kept": 0, "pg_sleep": ""}] * 3


def test_a_list_is_json_or_an_array_as_the_statement_takes_it(sql):
    for statement in (
        "CREATE DOMAIN document AS jsonb",
        "CREATE TYPE mood AS ENUM ('sad', 'so, so')",
        "CREATE TABLE t (b jsonb, j json, d document, bs jsonb[], texts text[], ints int[], moods mood[], s text)",
    ):
        assert sql(statement, read_only=False) == []
    for value in ([], ["a", None, "{}"], [1, 2.5], [[], [1]], [True, "x", {"a": []}], {"z": 1, "a": []}, 0, False):
        row = sql("INSERT INTO t (b, j, d) VALUES ($1, $2, $3) RETURNING b, j, d", *[value] * 3, read_only=False)
        assert row == [dict.fromkeys("bjd", value)]
    insert = "INSERT INTO t (bs, texts, ints, moods) VALUES ($1, $2, $3, $4) RETURNING bs, texts, ints, moods"
    for row in ([[]] * 4, [[{"a": 1}, 2, None], ["a,b", '"', None, "NULL"], [[1, 2], [3, None]], ["so, so"]]):
        assert list(sql(insert, *row, read_only=False)[0].values()) == row

    beside_an_open_one = "INSERT INTO t (b, ints) SELECT $1, ARRAY[unnest($2)] RETURNING b, ints"
    assert sql(beside_an_open_one, [], [7], read_only=False) == [{"b": [], "ints": [7]}]
    assert sql("INSERT INTO t (s) VALUES ($1) RETURNING s", ["a"], read_only=False) == [{"s": '["a"]'}]
    assert "operator does not exist" in sql("SELECT 1 FROM t WHERE s IN ($1)", ["a", "b"])
    query = "SELECT '[5, 6]'::jsonb -> $1 a, $2::jsonb b, 2 = ANY($3) c, 1 = ANY($4) d, $5 + $6 e, $7::jsonb IS NULL f"
    assert sql(query, 1, '{"x": 1}', [1, "2"], [], 1, 2, None) == [
        {"a": 6, "b": {"x": 1}, "c": True, "d": False, "e": 3, "f": True}
    ]


ODD = {
    "'infinity'::timestamptz": "infinity",
    "'-infinity'::timestamp": "-infinity",
    "'{infinity, 2030-01-02}'::date[]": ["infinity", "2030-01-02"],
    "'0044-03-15 BC'::date": "0044-03-15 BC",
    "'0044-03-15 12:00 BC'::timestamp": "0044-03-15 12:00:00 BC",
    "'0044-03-15 12:00Z BC'::timestamptz": "0044-03-15 12:53:28+00:53:28 BC",
    "'12345-01-02'::date": "12345-01-02",
    "'9999-12-31 23:59:59Z'::timestamptz": "10000-01-01 00:59:59+01",
    "'1880-01-01 12:00Z'::timestamptz": "1880-01-01T12:00:00Z",
    "'2030-01-02 12:00:00.5Z'::timestamptz": "2030-01-02T13:00:00.500000+01:00",
    "'24:00'::time": "24:00:00",
    "'12:00+02'::timetz": "12:00:00+02:00",
    "'{NaN, Infinity, -Infinity}'::float8[]": ["NaN", "Infinity", "-Infinity"],
    "'NaN'::numeric": "NaN",
    "0.1::float8 + 0.2": 0.30000000000000004,
    "'[1,)'::int4range": "[1,)",
    "'[2030-01-02,infinity)'::daterange": "[2030-01-02,infinity)",
    "'[1.50, 12345678901234567.89, 1e400]'::json": [1.5, "12345678901234567.89", "1e400"],
    "'\\xfbff'::bytea": "-_8=",
    "'10.0.0.1/8'::inet": "10.0.0.1/8",
}


def test_odd_values_whatever_the_servers_own_formats(sql, postgres, store):
    for setting in ("datestyle = 'German'", "timezone = 'Europe/Berlin'", "extra_float_digits = 0"):
        assert sql(f"ALTER DATABASE pooled SET {setting}", read_only=False) == []
    store("DB", postgres.url("pooled"))
    [row] = sql("SELECT " + ", ".join(f"{each} c{index}" for index, each in enumerate(ODD)))
    assert dict(zip(ODD, row.values(), strict=True)) == ODD
