"""Writing to tables that have a key and a time, each in its own way."""

from dataclasses import dataclass
from functools import partial

from ratios import Result, interleave, print_table
from session import Session

WRITERS, BATCH = 8, 100
STORED = "timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED"


@dataclass
class Design:
    title: str
    key: str
    created_at: str = ""  # with none, a view supplies it

    def is_indexed(self) -> bool:
        return "DEFAULT" in self.created_at

    def create(self, session: Session, table: str) -> None:
        session.run(
            f"CREATE TABLE {table} (id {self.key} PRIMARY KEY, n integer"
            + (self.created_at and f", created_at {self.created_at}") + ")")
        if self.is_indexed():
            session.run(f"CREATE INDEX ON {table} (created_at)")


DESIGNS = {
    "clock": Design("uuidv7(), indexed clock_timestamp()",
                    "uuid DEFAULT uuidv7()",
                    "timestamptz NOT NULL DEFAULT clock_timestamp()"),
    "now": Design("uuidv7(), indexed now()", "uuid DEFAULT uuidv7()",
                  "timestamptz NOT NULL DEFAULT now()"),
    "stored": Design("gen_ordered_ulid(), generated column",
                     "ulid DEFAULT gen_ordered_ulid()", STORED),
    "viewed": Design("gen_ordered_ulid(), view",
                     "ulid DEFAULT gen_ordered_ulid()"),
    "random_stored": Design("gen_ulid(), generated column",
                            "ulid DEFAULT gen_ulid()", STORED),
    "random_viewed": Design("gen_ulid(), view", "ulid DEFAULT gen_ulid()")}
BASELINES = [name for name, design in DESIGNS.items() if design.is_indexed()]


def race_with(session: Session, rows: int, rounds: int,
              writers: int) -> list[Result]:
    work = "bulk load" if writers == 1 else f"{writers} writers"
    space: dict[str, list[float]] = {}

    def write(table: str) -> float:
        insert = f"INSERT INTO ulid_bench.{table} (n) SELECT generate_series"
        start = session.run("CHECKPOINT; SELECT pg_current_wal_insert_lsn()")
        seconds = (
            session.seconds(f"{insert}(1, {rows})") if writers == 1 else
            session.crowd(f"{insert}(1, {BATCH})", writers, rows // BATCH))
        space[table] = [int(figure) / rows for figure in session.run(f"""
            SELECT pg_total_relation_size('{table}'),
                pg_current_wal_insert_lsn() - '{start}';
            TRUNCATE {table}""").split("|")]
        return seconds

    seconds = interleave(
        work, {table: partial(write, table) for table in DESIGNS}, rounds)

    def versus(table: str, baseline: str) -> Result:
        return Result(
            "A generated created_at, keyed by gen_ordered_ulid()", work,
            DESIGNS[baseline].title,
            {"baseline": seconds[baseline], "ulid": seconds[table]})

    def both(figures: list[str]) -> str:
        return ", ".join(figures)

    print_table(
        [work.capitalize(), "Speed", "Bytes a row", "Share",
         "WAL bytes a row"],
        [[design.title,
          both([f"{versus(table, b).speed():.2f}" for b in BASELINES]),
          f"{space[table][0]:.1f}",
          both([f"{space[table][0] / space[b][0]:.0%}" for b in BASELINES]),
          f"{space[table][1]:.0f}"] for table, design in DESIGNS.items()])
    return [versus("stored", baseline) for baseline in BASELINES]


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    for table, design in DESIGNS.items():
        design.create(session, table)
    results = [result for writers in (1, WRITERS)
               for result in race_with(session, rows, rounds, writers)]
    session.run(f"DROP TABLE {', '.join(DESIGNS)}")
    return results
