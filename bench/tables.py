"""Writing to tables that have a key and a time, each in its own way."""

from dataclasses import dataclass
from functools import partial

from ratios import Result, Timings, interleave, measure, print_table
from session import Session

TOPIC = "gen_ordered_ulid() with a generated created_at"
WRITERS, BATCH = 8, 100
STORED = "timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED"
NOW = "timestamptz NOT NULL DEFAULT now()"


@dataclass
class Design:
    title: str
    key: str
    created_at: str = ""  # with none, a view supplies it
    indexed: bool = False

    def create(self, session: Session, table: str) -> None:
        session.run(
            f"CREATE TABLE {table} (id {self.key} PRIMARY KEY, n integer"
            + (self.created_at and f", created_at {self.created_at}") + ")")
        if self.indexed:
            session.run(f"CREATE INDEX ON {table} (created_at)")


# The manual's table, and then each that it is compared with
DESIGNS = {
    "stored": Design("gen_ordered_ulid(), generated column",
                     "ulid DEFAULT gen_ordered_ulid()", STORED),
    "clock": Design("uuidv7(), indexed clock_timestamp()",
                    "uuid DEFAULT uuidv7()",
                    "timestamptz NOT NULL DEFAULT clock_timestamp()", True),
    "now": Design("uuidv7(), indexed now()", "uuid DEFAULT uuidv7()", NOW,
                  True),
    "string": Design("char(26), now() with no index",
                     'char(26) COLLATE "en-x-icu"'
                     " DEFAULT gen_ordered_ulid()::text", NOW),
    "serial": Design("bigint, now() with no index",
                     "bigint GENERATED ALWAYS AS IDENTITY", NOW),
    "random": Design("gen_ulid(), generated column",
                     "ulid DEFAULT gen_ulid()", STORED),
    "viewed": Design("gen_ordered_ulid(), view",
                     "ulid DEFAULT gen_ordered_ulid()")}
OTHERS = list(DESIGNS)[1:]
INSERT = "INSERT INTO ulid_bench.{} (n) SELECT generate_series(1, {})"


def versus(work: str, seconds: Timings) -> list[Result]:
    return [Result(TOPIC, work, DESIGNS[table].title,
                   {"baseline": seconds[table], "ulid": seconds["stored"]})
            for table in OTHERS]


def write(session: Session, rows: int, rounds: int,
          writers: int) -> list[Result]:
    work = "bulk load" if writers == 1 else f"{writers} writers"
    space: dict[str, list[float]] = {}

    def load(table: str) -> float:
        start = session.run("CHECKPOINT; SELECT pg_current_wal_insert_lsn()")
        seconds = (
            session.seconds(INSERT.format(table, rows)) if writers == 1 else
            session.crowd(INSERT.format(table, BATCH), writers, rows // BATCH))
        space[table] = [int(figure) / rows for figure in session.run(f"""
            SELECT pg_total_relation_size('{table}'),
                pg_current_wal_insert_lsn() - '{start}';
            TRUNCATE {table}""").split("|")]
        return seconds

    seconds = interleave(
        work, {table: partial(load, table) for table in DESIGNS}, rounds)
    print_table(
        [work.capitalize(), "Bytes a row", "The first's share",
         "WAL bytes a row"],
        [[design.title, f"{space[table][0]:.1f}",
          f"{space['stored'][0] / space[table][0]:.0%}",
          f"{space[table][1]:.0f}"] for table, design in DESIGNS.items()])
    return versus(work, seconds)


def race_limit(session: Session, rows: int, rounds: int) -> Result:
    """Against a load that makes no id, and only appends to one index"""
    Design("", "uuid", NOW).create(session, "sorted")
    session.run(f"""
        CREATE TABLE ready AS SELECT gen_ordered_ulid()::uuid AS id, n
            FROM generate_series(1, {rows}) n;
        VACUUM (FREEZE, ANALYZE) ready""")

    def load(table: str, statement: str) -> float:
        session.run("CHECKPOINT")
        seconds = session.seconds(statement)
        session.run(f"TRUNCATE {table}")
        return seconds

    result = measure(TOPIC, "bulk load", "ready-made sorted uuids", {
        "baseline": partial(load, "sorted", "INSERT INTO sorted TABLE ready"),
        "ulid": partial(load, "stored", INSERT.format("stored", rows))},
        rounds)
    session.run("DROP TABLE sorted, ready")
    return result


def join(session: Session, rows: int, rounds: int) -> list[Result]:
    for table in DESIGNS:
        session.run(f"""{INSERT.format(table, rows)};
            CREATE TABLE {table}_refs AS
                SELECT id FROM {table} ORDER BY random();
            VACUUM (FREEZE, ANALYZE) {table}, {table}_refs""")
    return versus("join", interleave("join", {
        table: partial(session.seconds, f"SELECT sum(n) FROM {table}"
                       f" JOIN {table}_refs USING (id)")
        for table in DESIGNS}, rounds))


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    for table, design in DESIGNS.items():
        design.create(session, table)
    results = [*write(session, rows, rounds, 1),
               race_limit(session, rows, rounds),
               *write(session, rows, rounds, WRITERS),
               *join(session, rows, rounds)]
    session.run("".join(f"DROP TABLE {table}, {table}_refs;"
                        for table in DESIGNS))
    return results
