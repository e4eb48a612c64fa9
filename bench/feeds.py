"""What a feed costs its writers, and what each way of polling misses."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from ratios import Result, interleave, print_table
from session import Session

# A transaction takes up to 5 ms, but one in 500 stalls for 200 ms.
WRITER = """\\set pause case when random(1, 500) = 1 then 200000 \\
        else random(0, 5000) end
    BEGIN;
    INSERT INTO ulid_bench.outbox DEFAULT VALUES;
    \\sleep :pause us
    COMMIT"""
UNRELATED = "SELECT pg_current_xact_id(), pg_sleep(1)"

# The columns that each reader goes by, and how far it reads
READERS = {
    "id > last": ("id", "true"),
    "a delay of 100 ms": ("id", "id < now() - interval '100 ms'"),
    "xid8": ("tx, id", "tx < pg_snapshot_xmin(pg_current_snapshot())"),
    "ulid_feed_horizon()": ("id", "id < ulid_feed_horizon()")}


@dataclass
class Reader:
    order: str
    limit: str
    after: str = "true"
    lags: list[float] = field(default_factory=list)  # ms, for each row read

    def poll(self, session: Session) -> None:
        for line in session.run(f"""
                SELECT extract(epoch FROM now() - id::timestamptz) * 1000,
                    {self.order}
                FROM outbox WHERE {self.after} AND {self.limit}
                ORDER BY {self.order}""").splitlines():
            lag, *last = line.split("|")
            self.lags.append(float(lag))
            self.after = f"({self.order}) > ({', '.join(map(repr, last))})"


def outcomes(session: Session, unrelated: bool) -> list[list[str]]:
    readers = [Reader(*way) for way in READERS.values()]
    session.run("TRUNCATE outbox")
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(session.pgbench, WRITER, "-c8", limit="-T10")]
        if unrelated:
            runs.append(pool.submit(session.pgbench, UNRELATED, limit="-T10"))
        while not all(run.done() for run in runs):
            for reader in readers:
                reader.poll(session)
        for run in runs:
            run.result()
    time.sleep(0.1)
    for reader in readers:
        reader.poll(session)
    rows = int(session.run("SELECT count(*) FROM outbox"))
    return [[f"{rows - len(reader.lags):,} of {rows:,}",
             f"{statistics.mean(reader.lags):.0f}"] for reader in readers]


def load(session: Session, table: str, rows: int) -> float:
    session.run(f"TRUNCATE {table}")
    return session.seconds(
        f"INSERT INTO {table} SELECT FROM generate_series(1, {rows})")


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    session.run("""
        CREATE SEQUENCE IF NOT EXISTS public.ulid_feed_lease MINVALUE 0;
        CREATE TABLE outbox (id ulid PRIMARY KEY DEFAULT gen_feed_ulid(),
            tx xid8 DEFAULT pg_current_xact_id());
        CREATE INDEX ON outbox (tx, id);
        CREATE TABLE fed (id ulid PRIMARY KEY DEFAULT gen_feed_ulid());
        CREATE TABLE ordered (id ulid PRIMARY KEY DEFAULT gen_ordered_ulid())
        """)
    print_table(
        ["Reader", "Rows missed", "Lag, ms", "Beside a long writer: missed",
         "Lag, ms"],
        [[name, *alone, *beside] for name, alone, beside
         in zip(READERS, outcomes(session, False), outcomes(session, True))])
    insert = "INSERT INTO ulid_bench.{} DEFAULT VALUES"
    single = session.mixed(
        {"baseline": insert.format("ordered"), "ulid": insert.format("fed")},
        rounds, "--protocol=prepared")
    bulk = interleave("feed", {
        "baseline": partial(load, session, "ordered", rows // 10),
        "ulid": partial(load, session, "fed", rows // 10)}, rounds * 10)
    return [
        Result("Feeds", "a one-row transaction", "gen_ordered_ulid()", single),
        Result("Feeds", "bulk load", "gen_ordered_ulid()", bulk)]
