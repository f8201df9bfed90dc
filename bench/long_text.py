"""Shows what a long text costs, and what int8 arithmetic loses.

    python bench/long_text.py FOLDER TEXT_FILE

FOLDER is from GenAI's builder, with 4-bit weights.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import onnx
from tokenizers import Tokenizer

import axil

PIECE = 256


def show_growth(folder: Path) -> None:
    generator = axil.Generator(folder)
    text = np.random.default_rng(0).integers(100, 10_000, 8000)
    print("| Tokens in the cache | ms for a token | Peak memory, MB |\n|--:|--:|--:|")
    for length in (16, 1000, 2000, 4000, 8000):
        stamps = [time.perf_counter() for _ in generator.generate(text[:length], 40, temperature=0, stop=[])]
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(f"| {length:,} | {np.median(np.diff(stamps)) * 1e3:.1f} | {megabytes:,.0f} |")


def perplexity(model: axil.Model, tokens: np.ndarray) -> float:
    session = model.session()
    surprises = []
    for start in range(0, len(tokens) - 1, PIECE):
        piece = tokens[start : start + PIECE + 1]
        mask = np.ones((1, start + len(piece) - 1), np.int64)
        logits = session.run({"input_ids": piece[None, :-1], "attention_mask": mask})["logits"][0]
        logits -= logits.max(1, keepdims=True)
        surprises += list(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), piece[1:]])
    return float(np.exp(np.mean(surprises)))


def with_float_arithmetic(path: Path) -> bytes:
    model = onnx.load(path)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    return model.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("text", type=Path)
    args = parser.parse_args()
    show_growth(args.folder)
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json")).compile()
    tokens = np.array(tokenizer.encode(args.text.read_text()).ids[:2048], np.int64)
    path = args.folder / "model.onnx"
    for name, source in {"int8": path, "float32": with_float_arithmetic(path)}.items():
        print(f"Perplexity on {len(tokens):,} tokens in {name}: {perplexity(axil.load(source), tokens):.3f}")


if __name__ == "__main__":
    main()
