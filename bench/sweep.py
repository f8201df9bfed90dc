"""Times each operator in each element type beside ONNX Runtime, and prints a Markdown table.

    python bench/sweep.py [--name REGEX] [--type TYPE...] [--seed N] [--worst COUNT]

A ratio is ONNX Runtime's time over Axil's, so above 1 Axil leads. Both have one thread and take turns, and a
time is the least CPU time of a call from Python. Where ONNX Runtime lacks a type, its time is that of
float32, or of the first other type that it has, and the row says so. The row also names each step that ran a
plain kernel. Results are not compared: the tests do that.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import onnxruntime
from sweep_cases import TYPES, Case, cases

import axil

ROUNDS = 2
Work = Callable[[], object]


class Row(NamedTuple):
    name: str
    dtype: str
    ours: float
    theirs: float
    their_type: str
    plain_steps: list[str]

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        notes = [f"plain {step}" for step in self.plain_steps]
        if self.their_type != self.dtype:
            notes.append(f"against {self.their_type}")
        figures = f"{1e6 * self.ours:8.0f} | {1e6 * self.theirs:8.0f} | {self.ratio:6.2f}"
        return f"| {self.name:28} | {self.dtype:8} | {figures} | {', '.join(notes)} |"


def least_seconds(work: Work, seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return min(times)


def peer(case: Case, dtype: str, seed: int) -> tuple[str, Work]:
    """The type nearest to `dtype` in which ONNX Runtime runs the case, and that run."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    for candidate in dict.fromkeys([dtype, *case.types]):
        model, feeds = case.build(candidate, seed)
        with suppress(Exception):  # Its errors have no narrower base.
            session = onnxruntime.InferenceSession(model, settings, enable_fallback=False)
            session.run(None, feeds)
            return candidate, lambda: session.run(None, feeds)  # noqa: B023
    raise LookupError("ONNX Runtime runs it in no type")


def race(case: Case, dtype: str, seed: int, seconds: float) -> Row:
    data, feeds = case.build(dtype, seed)
    model = axil.load(data, threads=1)
    plain_steps = sorted({step.op for step in model.profile(feeds) if step.is_plain})
    their_type, their_run = peer(case, dtype, seed)
    contenders = [lambda: model.run(feeds), their_run]
    rounds = [[least_seconds(run, seconds / ROUNDS) for run in contenders] for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    return Row(case.name, dtype, ours, theirs, their_type, plain_steps)


def chosen(options: argparse.Namespace) -> Iterator[tuple[Case, str]]:
    for case in cases(options.seed):
        if re.search(options.name, case.name):
            yield from ((case, dtype) for dtype in case.types if dtype in options.type)


def print_heading() -> None:
    print("| Case | Type | Axil, µs | ONNX Runtime, µs | Ratio | Notes |\n|---|---|--:|--:|--:|---|")


def print_summary(rows: list[Row], worst: int) -> None:
    """Only rows in which both engines have the same type are ranked."""
    plain = sum(bool(row.plain_steps) for row in rows)
    print(f"\n{plain} of {len(rows)} rows have a plain step.")
    alike = sorted((row for row in rows if row.their_type == row.dtype), key=lambda row: row.ratio)
    if not alike:
        return
    mean = statistics.geometric_mean(row.ratio for row in alike)
    slow = sum(row.ratio < 0.5 for row in alike)
    print(f"Of {len(alike)} in the same type, {slow} are under 0.5. Their geometric mean is {mean:.2f}.\n")
    print_heading()
    print(*alike[:worst], sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--name", default="", help="a regular expression for the cases to run")
    parser.add_argument("--type", nargs="+", choices=TYPES, default=TYPES, metavar="TYPE")
    parser.add_argument("--seed", type=int, default=0, help="varies the sizes and the data")
    parser.add_argument("--seconds", type=float, default=0.004, help="for each engine in each row")
    parser.add_argument("--worst", type=int, default=25, help="how many rows to repeat at the end")
    options = parser.parse_args()

    print_heading()
    rows, failures = [], []
    for case, dtype in chosen(options):
        try:
            rows.append(race(case, dtype, options.seed, options.seconds))
            print(rows[-1], flush=True)
        except (axil.Error, LookupError) as error:
            failures.append(f"{case.name} in {dtype}: {error}")
    print_summary(rows, options.worst)
    if failures or not rows:
        sys.exit("\n".join(failures) or "no case has that name and type")


if __name__ == "__main__":
    main()
