"""A database session through psql, so that no driver has to be installed."""

import re
import subprocess
import time

END = "-- end of output --"


class Session:
    """Works in a schema of its own, which close() drops."""

    def __init__(self, conninfo: str) -> None:
        self.conninfo = conninfo
        self.psql = subprocess.Popen(
            ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", conninfo],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.run("""
            SET client_min_messages = warning;
            CREATE SCHEMA ulid_bench;
            SET search_path = ulid_bench, public;
            SET timezone = 'UTC';
            SET jit = off;
            SET work_mem = '2GB';
            SET maintenance_work_mem = '2GB';
            SET max_parallel_workers_per_gather = 0;
            SET max_parallel_maintenance_workers = 0""")

    def run(self, sql: str) -> str:
        assert self.psql.stdin and self.psql.stdout
        print(f"{sql};\n\\echo {END}", file=self.psql.stdin, flush=True)
        lines: list[str] = []
        for line in self.psql.stdout:
            if line.rstrip() == END:
                return "".join(lines).strip()
            lines.append(line)
        raise SystemExit(f"psql failed on: {sql}")

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start

    def pgbench(self, script: str, *options: str) -> float:
        """Seconds per transaction, over a run of one second."""
        output = subprocess.run(
            ["pgbench", "-n", "-T1", "-f-", *options, self.conninfo],
            input=f"{script};\n", stdout=subprocess.PIPE, text=True,
            check=True).stdout
        return 1 / float(re.findall(r"tps = ([\d.]+)", output)[0])

    def close(self) -> None:
        if self.psql.poll() is None:
            self.psql.communicate("DROP SCHEMA ulid_bench CASCADE;")
