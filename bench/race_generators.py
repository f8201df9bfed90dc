"""Times text generation beside ONNX Runtime GenAI and llama.cpp. Prints a Markdown table.

    python bench/race_generators.py FOLDER... [--prompts 64 1024] [--threads T]

Each FOLDER is from GenAI's builder. llama.cpp takes part if FOLDER.gguf lies beside it.
"""

import argparse
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

NEW_TOKENS = 49
Stream = Callable[[list[int]], Iterator[int]]


def open_axil(folder: Path, threads: int) -> Stream:
    import axil

    generator = axil.Generator(folder, threads)
    return lambda prompt: generator.generate(prompt, NEW_TOKENS, temperature=0, stop=[])


def open_genai(folder: Path, threads: int) -> Stream:
    import onnxruntime_genai as genai

    config = genai.Config(str(folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = genai.Model(config)

    def stream(prompt: list[int]) -> Iterator[int]:
        search = genai.GeneratorParams(model)
        end = len(prompt) + NEW_TOKENS
        search.set_search_options(do_sample=False, min_length=end, max_length=end + 1)
        text = genai.Generator(model, search)
        text.append_tokens(prompt)
        for _ in range(NEW_TOKENS):
            text.generate_next_token()
            yield text.get_next_tokens()[0]

    return stream


def open_llama(folder: Path, threads: int) -> Stream:
    """Through its C interface, since a file that was written only to be timed has no vocabulary."""
    import llama_cpp as c

    quiet = c.llama_log_callback(lambda *_: None)
    c.llama_log_set(quiet, None)
    model = c.llama_model_load_from_file(bytes(gguf_of(folder)), c.llama_model_default_params())
    settings = c.llama_context_default_params()
    settings.n_ctx = settings.n_batch = 4096
    settings.n_threads = settings.n_threads_batch = threads
    context = c.llama_init_from_model(model, settings)
    vocabulary = c.llama_vocab_n_tokens(c.llama_model_get_vocab(model))

    def stream(new: list[int], _keep_alive: object = quiet) -> Iterator[int]:
        c.llama_memory_clear(c.llama_get_memory(context), False)
        for _ in range(NEW_TOKENS):
            array = np.ctypeslib.as_ctypes(np.array(new, np.int32))
            if c.llama_decode(context, c.llama_batch_get_one(array, len(new))):
                raise RuntimeError("llama.cpp could not decode")
            new = [np.ctypeslib.as_array(c.llama_get_logits_ith(context, -1), [vocabulary]).argmax()]
            yield new[0]

    return stream


def gguf_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.gguf")


def rates(engine: Callable[[Path, int], Stream], folder: Path, length: int, threads: int) -> np.ndarray:
    """Tokens a second, for the prompt and after it: the best of a few prompts, which share no start."""
    stream = engine(folder, threads)
    found = []
    for seed in range(3):
        prompt = np.random.default_rng(seed).integers(100, 10_000, length).tolist()
        start = time.perf_counter()
        first, *_, last = [time.perf_counter() for _ in stream(prompt)]
        found.append([length / (first - start), (NEW_TOKENS - 1) / (last - first)])
    return np.max(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--prompts", type=int, nargs="+", default=[64, 1024])
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print("| Model | Prompt | Phase | Axil | GenAI | llama.cpp | Speed |\n|---|--:|---|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as alone:
        for folder in args.folders:
            engines = [open_axil, open_genai, *([open_llama] if gguf_of(folder).exists() else [])]
            for length in args.prompts:
                results = [alone.apply(rates, (engine, folder, length, args.threads)) for engine in engines]
                for phase, (ours, *peers) in zip(
                    ["prompt", "new tokens"], np.transpose(results), strict=True
                ):
                    cells = [*(f"{rate:,.0f}" for rate in [ours, *peers]), ""][:3]
                    row = [folder.name, f"{length:,}", phase, *cells, f"{ours / max(peers):.2f}"]
                    print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
