"""Row estimates for time windows, beside a timestamptz column's."""

import json
import re

from ratios import print_table
from session import Session

# 1,000,000 rows, one every 30 seconds from the start of 2024
TABLES = """
    CREATE TABLE steady AS
    SELECT gen_ulid(at) AS id, at, n FROM generate_series(0, 999999) n,
        to_timestamp(1704067200 + 30 * n) at;
    CREATE TABLE bursty AS SELECT gen_ulid(t) AS id, t AS at
    FROM steady, date_trunc('week', at) w,
        CAST(w + (at - w) / 100 AS timestamptz) t;
    CREATE TABLE sparse AS SELECT s.id, s.at
    FROM steady LEFT JOIN steady s ON s.n = steady.n AND s.n % 3 = 0;
    CREATE TABLE repeats AS SELECT s.id, s.at
    FROM steady JOIN steady s ON s.n = steady.n / 100 * 100;
    CREATE TABLE stale WITH (autovacuum_enabled = off) AS
        SELECT id, at FROM steady WHERE n < 930000;
    CREATE TABLE fresh WITH (autovacuum_enabled = off) AS TABLE stale;
    CREATE TABLE halves (LIKE stale) PARTITION BY RANGE (id);
    CREATE TABLE half_1 PARTITION OF halves
        FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-06-01'));
    CREATE TABLE half_2 PARTITION OF halves DEFAULT;
    INSERT INTO halves SELECT id, at FROM steady;
    CREATE TABLE hours AS SELECT t AS since, t + '1 hour' AS until
    FROM generate_series(timestamptz '2024-02-01', '2024-02-10', '1 day') t;
    ANALYZE steady, bursty, sparse, repeats, stale, halves, hours;
    INSERT INTO stale SELECT id, at FROM steady WHERE n >= 930000"""

DAY = "@ >= 03-10 AND @ < 03-11"

# @ is the column, and 03-10 that day of 2024.
CASES = {
    "one hour": "steady WHERE @ >= 03-10 AND @ < 03-10T01:00",
    "one day": f"steady WHERE {DAY}",
    "one month": "steady WHERE @ >= 03-01 AND @ < 04-01",
    "the newest rows": "steady WHERE @ >= 12-13",
    "two windows ORed": f"steady WHERE {DAY} OR @ >= 05-10 AND @ < 05-11",
    "bounds unknown to the planner":
        "steady WHERE @ >= (SELECT 03-10) AND @ < (SELECT 03-11)",
    "rows newer than ANALYZE": "stale WHERE @ >= 11-18T22:00",
    "two lower bounds and an upper": f"steady WHERE @ >= 02-01 AND {DAY}",
    "join to ten windows": "steady JOIN hours ON @ >= since AND @ < until",
    "bursty arrival": "bursty WHERE @ >= 03-11 AND @ < 03-11T01:00",
    "two thirds NULL": f"sparse WHERE {DAY}",
    "each id 100 times": f"repeats WHERE {DAY}",
    "partitions": "halves WHERE @ >= 05-31 AND @ < 06-02",
    "never analysed": f"fresh WHERE {DAY}",
}

STOCK_ESTIMATORS = "".join(
    f"ALTER OPERATOR {op} (ulid, ulid) "
    f"SET (RESTRICT = scalar{name}sel, JOIN = scalar{name}joinsel);"
    for op, name in [("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")])


def print_estimates(session: Session) -> None:
    def spell(case: str, column: str) -> str:
        return re.sub(r"\d\d-\d\d(T\d\d:\d\d)?", r"timestamptz '2024-\g<0>'",
                      case.replace("@", column))

    def estimate(case: str, column: str, setup: str = "") -> int:
        plan = session.run(f"BEGIN; {setup} EXPLAIN (FORMAT JSON) "
                           f"SELECT FROM {spell(case, column)}; ROLLBACK")
        return int(json.loads(plan)[0]["Plan"]["Plan Rows"])

    session.run(TABLES)
    for table in {case.split()[0] for case in CASES.values()}:
        session.run(f"CREATE INDEX ON {table} (id);"
                    f"CREATE INDEX ON {table} (at)")
    print_table(
        ["Case", "Actual", "timestamptz", "ulid", "The cast",
         "Stock estimators"],
        [[name, *(f"{n:,}" for n in (
            int(session.run(f"SELECT count(*) FROM {spell(case, 'at')}")),
            estimate(case, "at"), estimate(case, "id"),
            estimate(case, "id::timestamptz"),
            estimate(case, "id", STOCK_ESTIMATORS)))]
         for name, case in CASES.items()])
