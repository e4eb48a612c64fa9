"""Queries on a created_at that the key serves, beside an indexed column."""

import json

from ratios import Result, milliseconds, print_table
from session import Session
from tables import STORED
from windows import FIRST

STEP = 30  # seconds between rows, so a day has 2,880
TENANTS = 100

# Each makes a table or view NAME_e, with the same rows.
DESIGNS = {
    "baseline": """
        CREATE TABLE baseline_e AS
            SELECT id::uuid, tenant, n, created_at FROM source;
        ALTER TABLE baseline_e ADD PRIMARY KEY (id);
        CREATE INDEX ON baseline_e (created_at);
        CREATE INDEX ON baseline_e (tenant, created_at)""",
    **{name: f"""
        CREATE TABLE {table} (id {key} PRIMARY KEY, tenant integer, n integer
            {column});
        INSERT INTO {table} SELECT id, tenant, n FROM source;
        CREATE INDEX ON {table} (tenant, id); {more}"""
       for name, table, key, column, more in [
           ("ulid", "ulid_e", "ulid", f", created_at {STORED}", ""),
           ("view", "view_t", "ulid", "", "CREATE VIEW view_e AS "
            "SELECT *, id::timestamptz AS created_at FROM view_t"),
           ("uuid", "uuid_e", "uuid", f", created_at {STORED}",
            "CREATE STATISTICS ON (id::ulid::timestamptz) FROM uuid_e")]}}

# @ is the table, and {t} and {u} are the start and end of a day.
DAY = "created_at >= {t} AND created_at < {u}"
SHAPES = {
    "a day, as a range": f"SELECT sum(n) FROM @ WHERE {DAY}",
    "a day, as created_at::date":
        "SELECT sum(n) FROM @ WHERE created_at::date = ({t})::date",
    "the latest 20": "SELECT * FROM @ ORDER BY created_at DESC LIMIT 20",
    "created_at DESC, id ASC":
        "SELECT * FROM @ ORDER BY created_at DESC, id LIMIT 20",
    "the same for one tenant":
        "SELECT * FROM @ WHERE tenant = 7"
        " ORDER BY created_at DESC, n LIMIT 20",
    "LATERAL, 10 tenants":
        "SELECT * FROM generate_series(1, 10) t, LATERAL (SELECT * FROM @"
        " WHERE tenant = t ORDER BY created_at DESC, n LIMIT 3) l",
    "GROUP BY":
        "SELECT created_at, sum(n) FROM @ GROUP BY 1 ORDER BY 1 LIMIT 20",
    "DISTINCT": "SELECT DISTINCT created_at FROM @ ORDER BY 1 LIMIT 20",
    "a window function":
        "SELECT sum(n) OVER (ORDER BY created_at) FROM @"
        " ORDER BY created_at LIMIT 20",
    "WITH TIES":
        "SELECT * FROM @ ORDER BY created_at FETCH FIRST 20 ROWS WITH TIES",
    "paging by a row":
        "SELECT * FROM @ WHERE (created_at, n) < ({t}, 5)"
        " ORDER BY created_at DESC, n DESC LIMIT 20",
    "paging by OR":
        "SELECT * FROM @ WHERE created_at < {t} OR created_at = {t} AND n < 5"
        " ORDER BY created_at DESC, n DESC LIMIT 20",
    "IN, two times": "SELECT * FROM @ WHERE created_at IN ({t}, {u})",
    "min and max": "SELECT min(created_at), max(created_at) FROM @",
    "UNION ALL":
        f"SELECT * FROM (TABLE @ UNION ALL TABLE @) u WHERE {DAY}"
        " ORDER BY created_at DESC, n LIMIT 20",
    "a join to 2,000 windows":
        "SELECT sum(n) FROM ulid_bench.spans JOIN @ ON created_at >= since"
        " AND created_at < since + interval '5 minutes'"}
HEADLINES = list(SHAPES)[:4]


def spell(shape: str, table: str, rows: int) -> str:
    day = FIRST + rows * STEP // 2 // 86400 * 86400
    return shape.replace("@", f"ulid_bench.{table}").format(
        t=f"to_timestamp({day})", u=f"to_timestamp({day + 86400})")


def buffers(session: Session, query: str) -> str:
    explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}"
    session.run(explain)
    plan = json.loads(session.run(explain))[0]["Plan"]
    return f"{plan['Shared Hit Blocks'] + plan['Shared Read Blocks']:,}"


def race_extraction(session: Session, rows: int, rounds: int) -> list[Result]:
    """A table with nothing but a uuid key to tell the time"""
    session.run("""
        CREATE TABLE bare AS SELECT id::uuid, n FROM source;
        CREATE TABLE indexed AS TABLE bare;
        ALTER TABLE bare ADD PRIMARY KEY (id);
        CREATE INDEX ON indexed (uuid_extract_timestamp(id));
        VACUUM (FREEZE, ANALYZE) bare, indexed""")

    def day(table: str, time: str) -> str:
        return spell(f"SELECT sum(n) FROM @ WHERE {DAY}", table,
                     rows).replace("created_at", time)

    return [
        Result("A uuid key", "a day, by id::ulid::timestamptz", baseline,
               session.mixed({
                   "baseline": day(table, "uuid_extract_timestamp(id)"),
                   "ulid": day("bare", "id::ulid::timestamptz")}, rounds))
        for table, baseline in [("bare", "uuid_extract_timestamp"),
                                ("indexed", "an index on that")]]


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    session.run(f"""
        CREATE TABLE source AS
        SELECT gen_ordered_ulid(created_at) AS id, n % {TENANTS} AS tenant, n,
            created_at
        FROM generate_series(1, {rows}) n,
            to_timestamp({FIRST} + n * {STEP}) created_at;
        CREATE TABLE spans AS SELECT to_timestamp({FIRST} + n % 5 * 86400)
            AS since FROM generate_series(1, 2000) n;
        {';'.join(DESIGNS.values())};
        VACUUM (FREEZE, ANALYZE); CHECKPOINT""")

    results, table = [], []
    for work, shape in SHAPES.items():
        queries = {name: spell(shape, f"{name}_e", rows) for name in DESIGNS}
        result = Result("Reading a generated created_at", work,
                        "indexed column", session.mixed(queries, rounds))
        results.append(result)
        table.append([work, *(
            (milliseconds(result.seconds[name]) + " ms" if name == "baseline"
             else f"{result.speed(name):.2f}")
            + f" ({buffers(session, query)})"
            for name, query in queries.items())])
    print_table(["Query", "Indexed column", "Generated column", "View",
                 "Generated, uuid key"], table)

    results = [r for r in results if r.work in HEADLINES]
    results += race_extraction(session, rows, rounds)
    session.run("DROP TABLE source, spans, baseline_e, ulid_e, view_t, uuid_e,"
                " bare, indexed CASCADE")
    return results
