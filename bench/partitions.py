"""What partition maintenance costs in a table that has many partitions."""

import statistics

from ratios import print_table
from session import Session

START = "timestamptz '2024-01-01'"
BATCH = 10


def hour(n: int) -> str:
    return f"{START} + interval '{n} hours'"


def create(since: int, until: int) -> str:
    return ("SELECT count(*) FROM ulid_create_partitions("
            f"'ours', 'hour', {hour(until)}, {hour(since)})")


def costs(session: Session, count: int) -> list[str]:
    """Of a table with partitions for the first "count" hours."""
    def milliseconds(sql: str, each: int) -> str:
        seconds = statistics.median(
            session.seconds(f"BEGIN; {sql}; ROLLBACK") for _ in range(5))
        return f"{seconds * 1000 / each:.3g}"

    attach = "".join(
        f"CREATE TABLE new_{n} (LIKE ours); ALTER TABLE ours ATTACH PARTITION"
        f" new_{n} FOR VALUES FROM (ulid_min({hour(n)}))"
        f" TO (ulid_min({hour(n + 1)}));" for n in range(count, count + BATCH))
    detach = "".join(
        f"ALTER TABLE ours DETACH PARTITION {name}; DROP TABLE {name};"
        for name in session.run("SELECT partition FROM ulid_partitions('ours')"
                                f" LIMIT {BATCH}").split())
    return [
        f"{count:,}",
        milliseconds("SELECT count(*) FROM ulid_partitions('ours')", count),
        milliseconds(create(0, count), count),
        milliseconds(create(count, count + BATCH), BATCH),
        milliseconds(attach, BATCH),
        milliseconds(f"SELECT ulid_drop_partitions('ours', {hour(BATCH)})",
                     BATCH),
        milliseconds(detach, BATCH)]


HEADER = ["Partitions", "List", "Find none missing", "Create",
          "Its statements alone", "Drop", "Its statements alone"]


def print_costs(session: Session) -> None:
    rows = []
    session.run("CREATE TABLE ours (id ulid) PARTITION BY RANGE (id)")
    for count in (100, 1000):
        session.run(create(0, count))
        rows.append(costs(session, count))
    print_table(HEADER, rows)
