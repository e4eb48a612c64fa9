"""Time windows on the key, beside an indexed timestamptz column."""

from ratios import Result
from session import Session

FIRST = 1704067200  # 2024-01-01
WINDOW = "{0} >= {1} AND {0} < {2}"


def create(session: Session, rows: int) -> None:
    """One row a second, so an hour has 3,600."""
    session.run(f"""
        CREATE TABLE events AS
        SELECT gen_ulid(at) AS id, at, n FROM generate_series(1, {rows}) n,
            to_timestamp({FIRST} + n) at;
        ALTER TABLE events ADD PRIMARY KEY (id);
        CREATE INDEX ON events (at);
        ALTER TABLE events
            ADD made timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED;
        VACUUM (FREEZE, ANALYZE) events; CHECKPOINT""")


def race(session: Session, rows: int, rounds: int) -> list[Result]:
    def script(query: str, column: str) -> str:
        condition = WINDOW.format(
            column, "to_timestamp(:s)", "to_timestamp(:s + 3600)")
        return (f"\\set s {FIRST} + random(1, {max(rows - 3600, 1)})\n"
                f"{query} FROM ulid_bench.events WHERE {condition}")

    def versus(work: str, query: str, protocol: str) -> Result:
        return Result(
            "The id against a time", work, "timestamptz column", session.mixed(
                {"baseline": script(query, "at"), "ulid": script(query, "id")},
                rounds, f"--protocol={protocol}"))

    return [versus("a one-hour window", "SELECT sum(n)", "simple"),
            versus("prepared", "SELECT sum(n)", "prepared"),
            versus("index only", "SELECT count(*)", "simple")]
