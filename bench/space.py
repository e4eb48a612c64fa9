"""Disk and memory."""

import re

from ratios import print_table
from session import Session
from speed import generate

KEYS = [
    ("uuid", "uuidv7()"),
    ("ulid", "gen_monotonic_ulid()"),
    ("ulid", "gen_ulid()"),
    ("uuid", "gen_random_uuid()"),
    ('text COLLATE "C"', "gen_monotonic_ulid()"),
]


def print_sizes(session: Session, rows: int) -> None:
    print_table(["Key", "Made by", "Table MB", "Index MB"], [
        [key.split()[0], generator, *session.run(f"""
            BEGIN;
            CREATE TABLE sized (id {key} PRIMARY KEY);
            INSERT INTO sized
                SELECT {generator} FROM generate_series(1, {rows});
            SELECT round(pg_relation_size('sized') / 1e6, 1),
                round(pg_indexes_size('sized') / 1e6, 1);
            ROLLBACK""").split("|")]
        for key, generator in KEYS])


def print_memory(session: Session) -> None:
    def peak_kb_after(ids: int) -> str:
        for generator in ("gen_ulid()", "gen_monotonic_ulid()"):
            session.run(generate(generator, str(ids // 2)))
        status = session.run("SELECT pg_read_file('/proc/self/status')")
        return str(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    print_table(["Ids made by one backend", "Peak memory, kB"],
                [[f"{n:,}", peak_kb_after(n)] for n in (10**6, 10**8)])
