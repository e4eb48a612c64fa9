"""The same work on uuid, on ulid, and on another extension's ulid."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Optional

from ratios import Result, interleave
from session import Session


@dataclass
class Contender:
    name: str
    session: Session
    words: dict[str, str]  # what {t}, {type}, {random}... stand for

    def run(self, sql: str) -> str:
        return self.session.run(sql.format(**self.words))


@dataclass
class Case:
    work: str
    baseline: str
    sql: str
    before: str = ""  # not timed
    pgbench: list[str] = field(default_factory=list)  # options; else psql
    baseline_sql: str = ""  # where it differs

    def takes(self, c: Contender) -> bool:
        return (c.name != "other"
                or not re.search("ordered|monotonic|shared|feed", self.sql))

    def statement(self, c: Contender) -> str:
        own = self.baseline_sql if c.name == "baseline" else ""
        return (own or self.sql).format(**c.words)

    def key(self, c: Contender) -> str:
        """The same wherever the work is, so that it is timed only once."""
        return c.session.conninfo + self.statement(c)

    def seconds(self, c: Contender) -> float:
        c.run(self.before)
        if self.pgbench:
            return c.session.pgbench(self.statement(c), *self.pgbench)
        return c.session.seconds(self.statement(c))


def generate(function: str, count: str = "{rows}") -> str:
    return (f"SELECT count({function}) "
            f"FROM (SELECT generate_series(1, {count})) s")


def insert(function: str) -> str:
    return (f"INSERT INTO {{t}}_keyed SELECT {function} "
            "FROM (SELECT generate_series(1, {rows})) s")


EMPTY_KEYED = "TRUNCATE {t}_keyed; CHECKPOINT"
PREPARED = ["--protocol=prepared"]
CROWD = ["--protocol=prepared", "--client=8", "--jobs=2"]

GENERATING = [
    Case("gen_ulid()", "uuidv7()", generate("{random}")),
    Case("gen_ordered_ulid()", "uuidv7()", generate("{ordered}")),
    Case("gen_monotonic_ulid()", "uuidv7()", generate("{monotonic}")),
    Case("gen_shared_monotonic_ulid()", "uuidv7()", generate("{shared}")),
    Case("the same, 8 clients", "uuidv7()",
         generate("{shared}", "10000"), pgbench=CROWD),
    Case("gen_feed_ulid()", "uuidv7()", generate("{feed}")),
    Case("gen_ordered_ulid()", "the floor", generate("{ordered}"),
         baseline_sql=generate("clock_floor()")),
    Case("connect and make one id", "uuidv7()",
         "SELECT {random}", pgbench=["--connect"])]

INSERTING = [
    Case("gen_ordered_ulid()", "uuidv7()", insert("{ordered}"), EMPTY_KEYED),
    Case("gen_monotonic_ulid()", "uuidv7()",
         insert("{monotonic}"), EMPTY_KEYED),
    Case("gen_ulid()", "uuidv7()", insert("{random}"), EMPTY_KEYED),
    Case("gen_ulid(), a row at a time", "uuidv7()",
         "INSERT INTO {t}_keyed VALUES ({random})", EMPTY_KEYED, PREPARED)]

USING = [
    Case("COPY TO", "uuid", "COPY {t}_random TO '/dev/null'"),
    Case("COPY FROM", "uuid", "COPY {t}_plain FROM '{file}'",
         "TRUNCATE {t}_plain; CHECKPOINT"),
    Case("to_jsonb(id)", "uuid", "SELECT count(to_jsonb(id)) FROM {t}_random"),
    Case("sort, random tails", "uuid",
         "SELECT id FROM {t}_random ORDER BY id OFFSET {rows}"),
    Case("sort, monotonic ids", "uuid",
         "SELECT id FROM {t}_monotonic ORDER BY id OFFSET {rows}"),
    Case("CREATE INDEX, random tails", "uuid",
         "BEGIN; CREATE INDEX ON {t}_random (id); ROLLBACK"),
    Case("hash join", "uuid",
         "SET enable_mergejoin = off; SELECT count(*) FROM {t}_random a "
         "JOIN {t}_random b USING (id); RESET enable_mergejoin"),
    Case("key lookup", "uuid",
         "\\set n random(1, {rows})\n"
         "SELECT id FROM {t}_numbered WHERE n = :n \\gset\n"
         "SELECT n FROM {t}_numbered WHERE id = :id", pgbench=PREPARED)]

TOPICS = {"Generating": GENERATING, "Inserting into a key": INSERTING,
          "Using the type": USING}


def contenders(session: Session, other: Optional[Session],
               rows: int, folder: str) -> list[Contender]:
    def contender(name: str, on: Session, **words: str) -> Contender:
        return Contender(name, on, dict(
            words, t=f"ulid_bench.{name}", rows=str(rows),
            file=f"{folder}/{name}"))

    result = [
        contender("ulid", session, type="ulid", random="gen_ulid()",
                  ordered="gen_ordered_ulid()",
                  monotonic="gen_monotonic_ulid()",
                  shared="gen_shared_monotonic_ulid()",
                  feed="gen_feed_ulid()"),
        contender("baseline", session, type="uuid", random="uuidv7()",
                  ordered="uuidv7()", monotonic="uuidv7()", shared="uuidv7()",
                  feed="uuidv7()")]
    if other:
        # gen_ulid() is the one generator that every extension has.
        result.append(contender("other", other, type="ulid",
                                random="gen_ulid()"))
    return result


def load(c: Contender) -> None:
    """Tables of shuffled ids; uuid's hold the very bytes that ulid's do."""
    for kind in {"random", "monotonic"} & c.words.keys():
        ids = f"SELECT {{{kind}}} AS id FROM generate_series(1, {{rows}})"
        source = (f"SELECT id::uuid FROM ulid_{kind}" if c.name == "baseline"
                  else f"SELECT id FROM ({ids}) s ORDER BY random()")
        c.run(f"CREATE TABLE {{t}}_{kind} AS {source};"
              f"VACUUM (FREEZE, ANALYZE) {{t}}_{kind}")
    c.run("""
        CREATE TABLE {t}_plain (id {type});
        CREATE TABLE {t}_keyed (id {type} PRIMARY KEY);
        CREATE TABLE {t}_numbered AS
            SELECT row_number() OVER () AS n, id FROM {t}_random;
        ALTER TABLE {t}_numbered ADD PRIMARY KEY (id), ADD UNIQUE (n);
        VACUUM (FREEZE, ANALYZE) {t}_numbered;
        COPY {t}_random TO '{file}'""")


def race(entrants: list[Contender], rounds: int, only: str) -> list[Result]:
    for c in entrants:
        load(c)
    results = []
    for topic, all_cases in TOPICS.items():
        cases = [case for case in all_cases if only in f"{topic}: {case.work}"]
        seconds = interleave(topic, {
            case.key(c): partial(case.seconds, c)
            for case in cases for c in entrants if case.takes(c)}, rounds)
        results += [
            Result(topic, case.work, case.baseline, {
                c.name: seconds[case.key(c)]
                for c in entrants if case.takes(c)})
            for case in cases]
    return results
