"""Simulates how much faster models run on more cores than on one. Prints a Markdown table.

    python bench/cores.py CASE... [--cores 8 16 64] [--steps N] [--check]

A CASE is a file MODEL.CASE.npz from models.py, or the folder of a text generator.

Each model is compiled for so many threads. One core then runs its tasks in turn and times them, and
schedule.py plays them as the pool would. Each thread's share of a job starts with an empty L2 cache, as
another core has none of what this one has read. The cores are taken to keep their clock speed, and not to
compete for the bandwidth of L3 or of memory.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import engines
import numpy as np
from schedule import Machine, Stretch

import axil
from axil._axil import _log_tasks

EVICTED_BYTES = 4 << 20  # twice the largest common L2 cache

Work = Callable[[], object]
Log = list[tuple[str, list[tuple[float, int, list[float]]]]]


class Step(NamedTuple):
    name: str
    stretches: list[Stretch]


def open_model(case: Path, threads: int) -> Work:
    model = axil.load(case.with_suffix("").with_suffix(".onnx"), threads=threads)
    inputs = dict(np.load(case))
    return lambda: model.run(inputs)


def random_prompt(length: int) -> list[int]:
    """All begin with one token, as real ones do. So a generator keeps the memory of its cache."""
    return [1, *np.random.default_rng().integers(100, 10_000, length - 1).tolist()]


def open_prompt(folder: Path, length: int, threads: int) -> Work:
    generator = axil.Generator(folder, threads)
    return lambda: list(generator.generate(random_prompt(length), 1, temperature=0, stop=[]))


def open_new_tokens(folder: Path, length: int, threads: int) -> Work:
    tokens = axil.Generator(folder, threads).generate(random_prompt(length), temperature=0, stop=[])
    for _ in range(3):  # until the plan has room for the cache to grow
        next(tokens)
    return lambda: next(tokens)


def cases_of(path: Path, prompt: int) -> dict[str, Callable[[int], Work]]:
    """By name, what prepares each case for a number of threads."""
    if not path.is_dir():
        return {path.stem.replace(".", " "): partial(open_model, path)}
    return {
        f"{path.name}, prompt of {prompt:,}": partial(open_prompt, path, prompt),
        f"{path.name}, new token": partial(open_new_tokens, path, prompt),
    }


def outline(log: Log) -> list[list[int]]:
    return [[len(tasks) for _, _, tasks in stretches] for _, stretches in log]


def median_stretch(samples: tuple[tuple[float, int, list[float]], ...]) -> Stretch:
    serial, threads, tasks = zip(*samples, strict=True)
    return Stretch(float(np.median(serial)), threads[0], np.median(tasks, axis=0).tolist())


def median_steps(logs: Sequence[Log]) -> list[Step]:
    logs = [log for log in logs if outline(log) == outline(logs[-1])]  # a growing cache may add a task
    steps = []
    for samples in zip(*logs, strict=True):
        names, stretches = zip(*samples, strict=True)
        steps.append(Step(names[0], [*map(median_stretch, zip(*stretches, strict=True))]))
    return steps


def record(works: list[Work], runs: int, evicted_bytes: int) -> list[list[Step]]:
    """The median time of each task. The works take turns, as the machine's speed may drift."""

    def log_after_warming(work: Work) -> Log:
        _log_tasks(work, 0)
        return _log_tasks(work, evicted_bytes)

    turns = [[*map(log_after_warming, works)] for _ in range(runs)]
    return [median_steps(logs) for logs in zip(*turns, strict=True)]


def simulate(steps: list[Step], cores: int) -> dict[str, float]:
    """The seconds of the steps of each name, in a run that follows another."""
    machine = Machine(cores)
    for step in steps:
        machine.play(step.stretches)
    seconds: dict[str, float] = defaultdict(float)
    for step in steps:
        seconds[step.name] += machine.play(step.stretches)
    return seconds


def print_losses(
    steps: list[Step], alone: dict[str, float], shared: dict[str, float], cores: int, count: int
) -> None:
    """The steps that take longest beyond their time on one core divided by the cores."""
    lost = {name: seconds - alone.get(name, 0) / cores for name, seconds in shared.items()}
    print(f"\n| Lost on {cores} cores | Speed-up | Work | Serial, µs | Threads | Tasks | Step |")
    print("|--:|--:|--:|--:|--:|--:|---|")
    for name in sorted(lost, key=lost.__getitem__, reverse=True)[:count]:
        stretches = [stretch for step in steps if step.name == name for stretch in step.stretches]
        serial = sum(stretch.serial for stretch in stretches)
        work = serial + sum(sum(stretch.tasks) for stretch in stretches)
        longest = max(stretches, key=lambda stretch: sum(stretch.tasks))
        before = alone.get(name, float("nan"))
        cells = [
            f"{lost[name] / sum(shared.values()):.1%}",
            f"{before / shared[name]:.1f}",
            f"{work / before:.2f}",
        ]
        cells += [f"{1e6 * serial:.0f}", str(longest.threads), str(len(longest.tasks)), name[:100]]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--cores", type=int, nargs="+", default=[8, 16, 64])
    parser.add_argument("--prompt", type=int, default=1024, help="its length in tokens")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--steps", type=int, default=0, help="list so many of the steps that lose most")
    parser.add_argument("--warm", action="store_true", help="leave the cache as it is between shares")
    parser.add_argument("--check", action="store_true", help="time real runs too, on cores that exist")
    options = parser.parse_args()
    evicted_bytes = 0 if options.warm else EVICTED_BYTES

    print("| Case | 1 core, ms |", " | ".join(f"{cores} cores" for cores in options.cores), "|")
    print("|---|--:|" + "--:|" * len(options.cores))
    losses = []
    cases = [case for path in options.cases for case in cases_of(path, options.prompt).items()]
    for case, prepare in cases:
        single, *works = map(prepare, [1, *options.cores])
        unshared, *recorded = record([single, *works], options.runs, evicted_bytes)
        alone = simulate(unshared, 1)
        one_core = sum(alone.values())
        cells = [case, f"{1e3 * one_core:.1f}"]
        for cores, work, steps in zip(options.cores, works, recorded, strict=True):
            shared = simulate(steps, cores)
            real = f" (really {engines.turn(single) / engines.turn(work):.2f})" if options.check else ""
            cells.append(f"{one_core / sum(shared.values()):.2f}{real}")
            losses.append((case, steps, alone, shared, cores))
        print(f"| {' | '.join(cells)} |", flush=True)
    for case, *figures in losses if options.steps else []:
        print(f"\n{case}")
        print_losses(*figures, options.steps)


if __name__ == "__main__":
    main()
