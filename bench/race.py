"""Times Axil beside ONNX Runtime and OpenVINO on the cases that models.py writes. Prints a Markdown table.

    python bench/race.py FOLDER [--threads T] [--chart FILE.svg]

Each engine has a new process for each case, and they take turns. A ratio is the better peer's figure
over Axil's.
"""

import argparse
import multiprocessing
import resource
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import engines
import numpy as np

ROUNDS = 4
STARTS = 3


class Contender:
    """The state of one engine's process."""

    run: engines.Run
    inputs: engines.Arrays

    @classmethod
    def start(cls, engine: str, case: Path, threads: int) -> tuple[float, np.ndarray]:
        """The seconds to load and to warm up, and the first output."""
        load = engines.loader(engine)
        cls.inputs = dict(np.load(case))
        path = case.with_suffix("").with_suffix(".onnx")
        loading = engines.seconds_for(lambda: setattr(cls, "run", load(path, threads)))
        cold, warm = (engines.seconds_for(lambda: cls.run(cls.inputs)) for _ in range(2))
        return loading + max(cold - warm, 0), cls.run(cls.inputs)[0]

    @classmethod
    def measure(cls) -> tuple[float, int]:
        return engines.turn(lambda: cls.run(cls.inputs)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def new_process() -> ProcessPoolExecutor:
    # Unlike a spawned process, one from the server does not start with its parent's peak of memory.
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


def quickest_start(engine: str, case: Path, threads: int) -> float:
    """Of several processes, since the first may have to read the file from the disk."""
    seconds = []
    for _ in range(STARTS):
        with new_process() as process:
            seconds.append(process.submit(Contender.start, engine, case, threads).result()[0])
    return min(seconds)


def race(case: Path, threads: int) -> np.ndarray:
    """For each engine: its latency, its start-up time and its peak memory."""
    starts = [quickest_start(name, case, threads) for name in engines.NAMES]
    with ExitStack() as stack:
        pools = [stack.enter_context(new_process()) for _ in engines.NAMES]
        outputs = [
            pool.submit(Contender.start, name, case, threads).result()[1]
            for pool, name in zip(pools, engines.NAMES, strict=True)
        ]
        np.testing.assert_allclose(
            outputs[0], outputs[1], 0, 1e-3 * np.abs(outputs[1]).max(), err_msg=case.stem
        )
        rounds = np.array(
            [[pool.submit(Contender.measure).result() for pool in pools] for _ in range(ROUNDS)]
        )
    return np.column_stack([rounds[..., 0].min(0), starts, rounds[-1, :, 1]])


def chart(ratios: dict[str, float]) -> str:
    """One bar for each case, and a line where Axil is level with the faster peer."""
    left, unit, height = 190, 420 / max(ratios.values()), 22 * len(ratios) + 36
    parts = [f'<rect width="660" height="{height}" fill="#fff"/>']
    for row, (name, ratio) in enumerate(ratios.items()):
        y, colour = 22 * row + 8, "#2a7ab0" if ratio >= 1 else "#c0563b"
        parts.append(f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="16" fill="{colour}"/>')
        parts.append(f'<text x="{left + max(ratio, 1) * unit + 6:.0f}" y="{y + 12}">{ratio:.2f}×</text>')
    parts.append(f'<path d="M{left + unit:.0f} 4V{height - 24}" stroke="#222" stroke-dasharray="3"/>')
    parts.append(f'<text x="{left + unit:.0f}" y="{height - 9}" text-anchor="middle">the faster peer</text>')
    font = "font: 12px sans-serif"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{height}" style="{font}">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()

    print("| Case |", " | ".join(f"{name}, ms" for name in engines.NAMES), "| Speed | Start-up | Memory |")
    print("|---|" + "--:|" * 6)
    ratios = {}
    for case in sorted(options.folder.glob("*.npz")):
        figures = race(case, options.threads)
        name = case.stem.replace(".", " ")
        ratios[name] = figures[1:].min(0) / figures[0]
        cells = [f"{1e3 * time:.1f}" for time in figures[:, 0]] + [f"{ratio:.2f}" for ratio in ratios[name]]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
    print("| **Geometric mean** | | | |", " | ".join(f"**{mean:.2f}**" for mean in means), "|")
    if options.chart:
        options.chart.write_text(chart({name: row[0] for name, row in ratios.items()}), "utf-8")


if __name__ == "__main__":
    main()
