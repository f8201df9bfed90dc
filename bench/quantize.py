#!/usr/bin/env python3
"""Compare `axil.quantize` with other quantisers, on data that calibration did not see.

    quantize.py encoder                     the hub's MiniLM, against its own int8 file
    quantize.py pictures MODEL              against ONNX Runtime's static quantiser
    quantize.py decoder FLOAT32 INT4        two folders from GenAI's model builder

Results stay in --work, and are made again only if they are missing there. Text is Python's own
reference manual, and pictures are crops of scikit-learn's two photographs. It needs the tests'
packages, and OpenVINO.
"""

import argparse
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import engines
import numpy as np
from tokenizers import Tokenizer

import axil

Feed = dict[str, np.ndarray]
Run = Callable[[Feed], np.ndarray]
ROUNDS = 3


def load(engine: str, path: Path, threads: int) -> Run:
    """A function that gives the model's first output."""
    run = engines.loader(engine)(path, threads)
    return lambda feed: run(feed)[0]


def row_errors(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """1 - cosine along the last axis."""
    norms = np.linalg.norm(got, axis=-1) * np.linalg.norm(expected, axis=-1)
    return (1 - (got * expected).sum(-1) / norms).ravel()


def compare(files: dict[str, Path], feeds: list[Feed], timed: Feed, threads: int) -> None:
    """The first file is the reference, and the others are int8. Times are the best of several turns."""
    runs = {
        (label, engine): load(engine, files[label], threads) for label in files for engine in engines.NAMES
    }
    turns = [[engines.turn(partial(run, timed)) for run in runs.values()] for _ in range(ROUNDS)]
    seconds = dict(zip(runs, np.min(turns, axis=0), strict=True))
    expected: list[np.ndarray] = []
    for (label, engine), run in runs.items():
        results = [run(feed).astype(np.float64) for feed in feeds]
        expected = expected or results
        error = np.concatenate(list(map(row_errors, results, expected))).mean()
        size = files[label].stat().st_size / 1e6
        took = 1000 * seconds[label, engine]
        print(f"{label:16}{engine:14}{size:6.1f} MB  error {error:.5f}  {took:8.3f} ms")

    _, *narrow = files
    best_peer = min(seconds[label, peer] for label in narrow for peer in engines.NAMES[1:])
    for label in narrow:
        print(f"{label:16}Axil is {best_peer / seconds[label, 'Axil']:.2f} times as fast as any peer in int8")


def paragraphs(judge_text: Path | None) -> tuple[list[str], list[str]]:
    """Those to calibrate on, and others to judge on."""

    def cut(text: str) -> list[str]:
        parts = sorted({" ".join(part.split()) for part in text.split("\n\n") if len(part) > 100})
        random.Random(0).shuffle(parts)
        return parts

    manual = cut("\n\n".join(topics.values()))
    return manual[::2], cut(judge_text.read_text()) if judge_text else manual[1::2]


def quantized(source: Path | axil.Graph, out: Path, **options: Any) -> Path:
    if not out.exists():
        start = time.perf_counter()
        print(axil.quantize(source, out, **options))
        print(f"Quantising took {time.perf_counter() - start:.0f} s.")
    return out


def encoder(args: argparse.Namespace) -> None:
    from huggingface_hub import hf_hub_download

    names = "onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json"
    source, hub, words = (Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name)) for name in names)
    tokenizer = Tokenizer.from_file(str(words)).compile()

    def feed(text: str) -> Feed:
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}

    seen, unseen = paragraphs(args.judge_text)
    ours = quantized(source, args.work / "minilm.onnx", samples=map(feed, seen[:64]))
    files = {"float32": source, "the hub's": hub, "axil.quantize": ours}
    compare(files, [feed(text) for text in unseen[:32]], feed(" ".join(unseen[:20])), args.threads)


def pictures(args: argparse.Namespace) -> None:
    from onnxruntime import quantization
    from sklearn.datasets import load_sample_images

    source = args.work / f"{args.model.stem}.float32.onnx"
    graph = axil.read(args.model, sizes={"H": args.side, "W": args.side} if args.side else None)
    graph.save(source)
    photographs = load_sample_images().images
    generator = random.Random(0)

    def crop(index: int, half: int) -> Feed:
        """The left half of each photograph calibrates, and the right half judges."""
        side = generator.randrange(128, 320)
        top, left = generator.randrange(427 - side), 320 * half + generator.randrange(320 - side)
        pixels = photographs[index % 2][top : top + side, left : left + side]
        prepared = axil.prepare_pixels(graph, pixels, mean=args.mean, std=args.std)
        return {graph.inputs[0].name: np.asarray(prepared)}

    seen = [crop(index + index // 4, 0) for index in range(16)]
    unseen = [crop(index, 1) for index in range(8)]
    ours = quantized(graph, args.work / f"{args.model.stem}.axil.onnx", samples=seen)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Feed | None:
            return seen.pop() if seen else None

    theirs = args.work / f"{args.model.stem}.ort.onnx"
    if not theirs.exists():
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(source, theirs, Reader(), per_channel=True, activation_type=unsigned)
    files = {"float32": source, "ONNX Runtime's": theirs, "axil.quantize": ours}
    compare(files, unseen, unseen[0], args.threads)


def decoder(args: argparse.Namespace) -> None:
    tokenizer = Tokenizer.from_file(str(args.float32 / "tokenizer.json")).compile()
    source = args.float32 / "model.onnx"
    caches = [value for value in axil.read(source).outputs if value.name.startswith("present")]
    empty = {
        value.name.replace("present", "past_key_values"): np.zeros(
            (1, value.shape[1], 0, value.shape[3]), np.float32
        )
        for value in caches
    }

    def feeds(texts: list[str], count: int) -> list[Feed]:
        tokens = np.array(tokenizer.encode("\n\n".join(texts)).ids, np.int64)
        rows = tokens[: count * 256].reshape(count, 1, 256)
        return [{"input_ids": ids, "attention_mask": np.ones_like(ids), **empty} for ids in rows]

    def loss(run: Run, feed: Feed) -> float:
        logits = run(feed)[0, :-1]
        logits = logits - logits.max(-1, keepdims=True)
        chosen = logits[np.arange(len(logits)), feed["input_ids"][0, 1:]]
        return float(np.mean(np.log(np.exp(logits).sum(-1)) - chosen))

    seen, unseen = paragraphs(args.judge_text)
    ours = quantized(source, args.work / "decoder.onnx", to="int4", samples=feeds(seen, 16))
    files = {"float32": source, "GenAI's": args.int4 / "model.onnx", "axil.quantize": ours}
    for label, path in files.items():
        size = axil.read(path).file_size / 1e6
        for engine in "Axil", "ONNX Runtime":
            run = load(engine, path, args.threads)
            perplexity = np.exp(np.mean([loss(run, feed) for feed in feeds(unseen, 8)]))
            print(f"{label:16}{engine:14}{size:6.1f} MB  perplexity {perplexity:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--work", type=Path, default=Path("build/quantized"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--judge-text", type=Path, help="other text to judge on")
    cases = parser.add_subparsers(required=True)
    cases.add_parser("encoder").set_defaults(run=encoder)
    case = cases.add_parser("pictures")
    case.add_argument("model", type=Path)
    case.add_argument("--side", type=int, help="for a model whose H and W are open")
    case.add_argument("--mean", type=float, nargs="+", default=[0.0])
    case.add_argument("--std", type=float, nargs="+", default=[1.0])
    case.set_defaults(run=pictures)
    case = cases.add_parser("decoder")
    case.add_argument("float32", type=Path)
    case.add_argument("int4", type=Path)
    case.set_defaults(run=decoder)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    args.run(args)


if __name__ == "__main__":
    main()
