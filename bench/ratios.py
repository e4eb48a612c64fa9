"""Interleaved timing, and the ratios that come of it."""

import statistics
import sys
from dataclasses import dataclass
from itertools import groupby
from typing import Callable

Timer = Callable[[], float]


@dataclass
class Result:
    topic: str
    work: str
    baseline: str
    seconds: dict[str, list[float]]  # by contender, one for each round

    def ratios(self, contender: str) -> list[float]:
        """Speed relative to the baseline in each round; above 1 is faster."""
        return [base / own for base, own
                in zip(self.seconds["baseline"], self.seconds[contender])]

    def summary(self, contender: str) -> str:
        if contender not in self.seconds:
            return ""
        ratios = self.ratios(contender)
        low, middle, high = statistics.quantiles(ratios, method="inclusive")
        return f"{middle:.2f} ({low:.2f} to {high:.2f})"

    def milliseconds(self, contender: str) -> str:
        value = statistics.median(self.seconds[contender]) * 1000
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def measure(topic: str, work: str, baseline: str, timers: dict[str, Timer],
            rounds: int) -> Result:
    """One round to warm up; then each in turn, in alternating order."""
    seconds: dict[str, list[float]] = {name: [] for name in timers}
    print(work, end=" ", file=sys.stderr)
    for n in range(rounds + 1):
        for name in sorted(timers, reverse=n % 2 == 1):
            seconds[name].append(timers[name]())
        print(end=".", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return Result(topic, work, baseline,
                  {k: v[1:] for k, v in seconds.items()})


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


def print_results(results: list[Result]) -> None:
    for topic, group in groupby(results, lambda result: result.topic):
        rows = list(group)
        others = ["other"] if any("other" in r.seconds for r in rows) else []
        print_table(
            [topic, "Baseline", "Baseline ms", "ulid ms", "ulid", *others],
            [[r.work, r.baseline, r.milliseconds("baseline"),
              r.milliseconds("ulid"), *map(r.summary, ["ulid", *others])]
             for r in rows])
