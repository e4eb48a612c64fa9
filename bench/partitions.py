"""The cost of each partition, beside that of the statements it takes."""

from ratios import print_table
from session import Session

PARENT = "CREATE TABLE {} (id ulid) PARTITION BY RANGE (id)"
START = "timestamptz '2024-01-01'"


def each_hour(count: int, statements: str) -> str:
    return f"""DO $$BEGIN FOR i IN 0 .. {count - 1} LOOP
        EXECUTE format('{statements}', i,
            ulid_min({START} + i * interval '1 hour'),
            ulid_min({START} + (i + 1) * interval '1 hour'));
        END LOOP; END$$"""


def print_costs(session: Session) -> None:
    def costs(count: int) -> list[str]:
        end = f"{START} + interval '{count} hours'"
        session.run(f"{PARENT.format('ours')}; {PARENT.format('bare')}")
        times = [session.seconds(sql) for sql in (
            f"SELECT count(*) FROM ulid_create_partitions("
            f"'ours', 'hour', {end}, {START})",
            each_hour(count, "CREATE TABLE bare_%1$s (LIKE bare); ALTER TABLE "
                      "bare ATTACH PARTITION bare_%1$s "
                      "FOR VALUES FROM (%2$L) TO (%3$L)"),
            "SELECT count(*) FROM ulid_partitions('ours')",
            f"SELECT count(*) FROM ulid_create_partitions("
            f"'ours', 'hour', {end}, {START})",
            f"SELECT count(*) FROM ulid_drop_partitions('ours', {end})",
            each_hour(count, "ALTER TABLE bare DETACH PARTITION bare_%1$s; "
                      "DROP TABLE bare_%1$s"))]
        session.run("DROP TABLE ours, bare")
        return [f"{count:,}", *(f"{t * 1000 / count:.3g}" for t in times)]

    print_table(["Partitions", "Create, ms each", "Its statements alone",
                 "List", "Create, none missing", "Drop",
                 "Its statements alone"], [costs(1000), costs(10000)])
