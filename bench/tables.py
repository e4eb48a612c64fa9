"""A table keyed by a ulid alone, beside one with uuidv7() and created_at."""

from dataclasses import dataclass
from functools import partial
from typing import Callable

from ratios import Result, measure, print_table
from session import Session
from windows import FIRST

TOPIC = "A ulid key alone, against uuidv7() with an indexed created_at"
BASELINE = "uuidv7() and created_at"
WRITERS, BATCH = 8, 100
READS = {
    "one-hour window":
        "SELECT sum(n) FROM {} WHERE created_at >= to_timestamp(:s)"
        " AND created_at < to_timestamp(:s + 3600)",
    "latest 20 rows": "SELECT * FROM {} ORDER BY created_at DESC LIMIT 20"}


@dataclass
class Design:
    table: str
    schema: str
    backfill: str  # the columns, and their values for the time "at"
    reads: str  # what has created_at


DESIGNS = {
    "ulid": Design(
        "ulid_bench.alone", """
        CREATE TABLE alone (
            id ulid PRIMARY KEY DEFAULT gen_ordered_ulid(), n integer);
        CREATE VIEW alone_v AS
            SELECT *, id::timestamptz AS created_at FROM alone""",
        "(id, n) SELECT gen_ordered_ulid(at), n", "ulid_bench.alone_v"),
    "baseline": Design(
        "ulid_bench.paired", """
        CREATE TABLE paired (
            id uuid PRIMARY KEY DEFAULT uuidv7(), n integer,
            created_at timestamptz NOT NULL DEFAULT clock_timestamp());
        CREATE INDEX ON paired (created_at)""",
        "(id, n, created_at) SELECT uuidv7(at - now()), n, at",
        "ulid_bench.paired")}


def versus(work: str, timer: Callable[[str], float], rounds: int) -> Result:
    return measure(TOPIC, work, BASELINE,
                   {name: partial(timer, name) for name in DESIGNS}, rounds)


def create(session: Session) -> None:
    for design in DESIGNS.values():
        session.run(design.schema)


def race_writes(session: Session, rows: int, rounds: int) -> list[Result]:
    space: dict[tuple[str, str], str] = {}

    def write(writers: int, name: str) -> float:
        table = DESIGNS[name].table
        insert = f"INSERT INTO {table} (n) SELECT generate_series(1, {{}})"
        start = session.run(f"TRUNCATE {table}; CHECKPOINT;"
                            "SELECT pg_current_wal_insert_lsn()")
        seconds = (
            session.seconds(insert.format(rows)) if writers == 1 else
            session.crowd(insert.format(BATCH), writers, rows // BATCH))
        space[f"{writers} at a time", name] = session.run(f"""
            SELECT round(bytes / {rows}.0, 1) FROM unnest(ARRAY[
                pg_total_relation_size('{table}'),
                pg_relation_size('{table}_pkey'),
                pg_current_wal_insert_lsn() - '{start}']) bytes""")
        return seconds

    create(session)
    results = [versus("bulk load", partial(write, 1), rounds),
               versus(f"{WRITERS} writers", partial(write, WRITERS), rounds)]
    print_table(
        ["Writers", "Table", "Bytes a row on disk", "Of which the key's index",
         "Bytes a row of WAL"],
        [[writers, BASELINE if name == "baseline" else "ulid alone",
          *figures.split()] for (writers, name), figures in space.items()])
    session.run("DROP TABLE alone, paired CASCADE")
    return results


def race_reads(session: Session, rows: int, rounds: int) -> list[Result]:
    def read(query: str, name: str) -> float:
        return session.pgbench(
            f"\\set s {FIRST} + random(1, {max(rows - 3600, 1)})\n"
            + query.format(DESIGNS[name].reads))

    # One row a second, so an hour has 3,600.
    create(session)
    for design in DESIGNS.values():
        session.run(f"""
            INSERT INTO {design.table} {design.backfill}
            FROM generate_series(1, {rows}) n, to_timestamp({FIRST} + n) at;
            VACUUM (FREEZE, ANALYZE) {design.table}; CHECKPOINT""")
    results = [versus(work, partial(read, query), rounds)
               for work, query in READS.items()]
    session.run("DROP TABLE alone, paired CASCADE")
    return results
