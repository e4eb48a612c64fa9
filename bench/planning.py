"""The planner's time and memory, beside a timestamptz column's."""

import re
import statistics
import time
from functools import partial
from typing import Callable

from ratios import Result, measure, print_table
from session import Session
from windows import FIRST, WINDOW

TOPIC = "Planning"
TABLE = "ulid_bench.events"
AGO = int(time.time()) - FIRST - 2 * 86400


def window(since: str, until: str, column: str) -> str:
    return f"SELECT n FROM {TABLE} WHERE {WINDOW.format(column, since, until)}"


def many(count: int, glue: str, column: str) -> str:
    return f"SELECT n FROM {TABLE} WHERE " + glue.join(
        WINDOW.format(column, f"to_timestamp({FIRST + 20000 + i})",
                      f"to_timestamp({FIRST + 90000 - i})")
        for i in range(count))


def nested(depth: int, column: str) -> str:
    inner = nested(depth - 1, column) if depth > 1 else "SELECT now()"
    return f"SELECT at FROM {TABLE} WHERE {column} >= ({inner}) LIMIT 1"


# The same hour, two days in
CONSTANT = partial(window, "timestamptz '2024-01-03'",
                   "timestamptz '2024-01-03 01:00'")
FROM_NOW = partial(window, f"now() - interval '{AGO} s'",
                   f"now() - interval '{AGO - 3600} s'")
LARGE: dict[str, Callable[[str], str]] = {
    "1,000 windows ANDed": partial(many, 1000, " AND "),
    "4,000 windows ORed": partial(many, 4000, " OR "),
    "subqueries nested 14 deep": partial(nested, 14)}
NO_ULID = ("SELECT relname FROM pg_class c JOIN pg_namespace n "
           "ON n.oid = relnamespace WHERE c.oid = 1259 AND relpages > 0")


def seconds(run: Callable[[str], str], query: str, setup: str = "") -> float:
    """As EXPLAIN reports it; the median of as many runs as are quick."""
    explain = f"EXPLAIN (SUMMARY) {query};\n"
    plans = run(setup + explain * (500 if len(query) < 2000 else 3))
    return statistics.median(
        map(float, re.findall(r"Planning Time: (\S+)", plans))) / 1000


def race(session: Session, rounds: int) -> list[Result]:
    """Needs the table of windows.create()."""
    def versus(work: str, query: Callable[[str], str],
               column: str = "id") -> Result:
        return measure(TOPIC, work, "timestamptz column", {
            "baseline": partial(seconds, session.run, query("at")),
            "ulid": partial(seconds, session.run, query(column))}, rounds)

    def kilobytes(query: str) -> str:
        plan = session.run(f"EXPLAIN (MEMORY) {query}")
        return f"{int(re.findall(r'used=([0-9]+)', plan)[0]):,}"

    print_table(["Planner's memory, kB", "timestamptz", "ulid"], [
        [work, kilobytes(query("at")), kilobytes(query("id"))]
        for work, query in LARGE.items()])
    results = [
        versus("a window of constants", CONSTANT),
        versus("a window from now()", FROM_NOW),
        versus("the same on the cast", FROM_NOW, "id::timestamptz"),
        *(versus(work, query) for work, query in LARGE.items()),
        measure(TOPIC, "a query with no ulid", "library not loaded", {
            "baseline": partial(seconds, session.run_apart, NO_ULID),
            "ulid": partial(seconds, session.run_apart, NO_ULID,
                            "LOAD 'ulid';")}, rounds)]
    session.run("".join(
        f"CREATE VIEW view_{n} AS SELECT id::timestamptz FROM events;"
        for n in range(1000)))
    return [*results, versus("the cast, with 1,000 views over it",
                             FROM_NOW, "id::timestamptz")]
