"""Disk and memory."""

import re

from ratios import print_table
from session import Session
from speed import generate

KEYS = [
    ("uuid", "uuidv7()"),
    ("ulid", "gen_ordered_ulid()"),
    ("ulid", "gen_monotonic_ulid()"),
    ("ulid", "gen_ulid()"),
    ("uuid", "gen_random_uuid()"),
    ('text COLLATE "C"', "gen_monotonic_ulid()"),
]


def print_sizes(session: Session, rows: int) -> None:
    def index_bytes(key: str, generator: str, writers: int) -> str:
        session.run(f"CREATE TABLE sized (id {key} PRIMARY KEY)")
        session.crowd(f"INSERT INTO ulid_bench.sized SELECT {generator} "
                      "FROM generate_series(1, 1000)", writers, rows // 1000)
        return session.run(
            f"SELECT round(pg_indexes_size('sized') / {rows}.0, 1);"
            "DROP TABLE sized")

    print_table(
        ["Key", "Made by", "Index bytes a row, 1 writer", "8 writers"],
        [[key.split()[0], generator,
          *(index_bytes(key, generator, n) for n in (1, 8))]
         for key, generator in KEYS])


def print_memory(session: Session) -> None:
    def peak_kb_after(ids: int) -> str:
        for generator in ("gen_ulid()", "gen_ordered_ulid()"):
            session.run(generate(generator, str(ids // 2)))
        status = session.run("SELECT pg_read_file('/proc/self/status')")
        return str(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    print_table(["Ids made by one backend", "Peak memory, kB"],
                [[f"{n:,}", peak_kb_after(n)] for n in (10**6, 10**8)])
