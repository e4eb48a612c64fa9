"""Time windows on the key, beside an indexed timestamptz column."""

import re
import statistics
import time
from functools import partial
from typing import Callable

from estimates import STOCK_ESTIMATORS
from ratios import Result, measure
from session import Session

FIRST = 1704067200  # 2024-01-01
WINDOW = "{0} >= {1} AND {0} < {2}"

# The same hour, two days in
CONSTANT = "timestamptz '2024-01-03'", "timestamptz '2024-01-03 01:00'"
AGO = int(time.time()) - FIRST - 2 * 86400
FROM_NOW = (f"now() - interval '{AGO} s'",
            f"now() - interval '{AGO - 3600} s'")


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    """One row a second, so an hour has 3,600."""
    session.run(f"""
        CREATE TABLE events AS
        SELECT gen_ulid(at) AS id, at, n FROM generate_series(1, {rows}) n,
            to_timestamp({FIRST} + n) at;
        ALTER TABLE events ADD PRIMARY KEY (id);
        CREATE INDEX ON events (at);
        VACUUM (FREEZE, ANALYZE) events""")

    def seconds(query: str, protocol: str, column: str) -> float:
        condition = WINDOW.format(
            column, "to_timestamp(:s)", "to_timestamp(:s + 3600)")
        return session.pgbench(
            f"\\set s {FIRST} + random(1, {max(rows - 3600, 1)})\n"
            f"{query} FROM ulid_bench.events WHERE {condition}",
            f"--protocol={protocol}")

    def planning(since: str, until: str, column: str,
                 setup: str = "") -> float:
        """The planner's own time, as EXPLAIN reports it."""
        explain = ("EXPLAIN (SUMMARY) SELECT n FROM events WHERE "
                   f"{WINDOW.format(column, since, until)};")
        plans = session.run(f"BEGIN; {setup} {explain * 200} ROLLBACK")
        return statistics.median(
            map(float, re.findall(r"Planning Time: (\S+)", plans))) / 1000

    def versus(work: str, timer: Callable[..., float], *args: str) -> Result:
        return measure(work, "timestamptz column", {
            "baseline": partial(timer, *args, "at"),
            "ulid": partial(timer, *args, "id")}, rounds)

    return [
        versus("one-hour window", seconds, "SELECT sum(n)", "simple"),
        versus("one-hour window, prepared",
               seconds, "SELECT sum(n)", "prepared"),
        versus("one-hour window, index only",
               seconds, "SELECT count(*)", "simple"),
        versus("planning a window of constants", planning, *CONSTANT),
        versus("planning a window from now()", planning, *FROM_NOW),
        measure("planning a window from now()", "stock estimators", {
            "baseline": partial(planning, *FROM_NOW, "id", STOCK_ESTIMATORS),
            "ulid": partial(planning, *FROM_NOW, "id")}, rounds)]
