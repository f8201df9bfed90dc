"""Times examples/transcribe.py beside the same loop on ONNX Runtime, from features to tokens.

python bench/race_whisper.py FILE.wav [--threads T]
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import engines
import numpy as np
import onnxruntime

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from transcribe import END, MOST_TOKENS, PIECE, PROMPT, Whisper, log_mel
from wav import Floats, read_wav


class PeerWhisper:
    def __init__(self, whisper: Whisper, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self.encoder = onnxruntime.InferenceSession(whisper.encoder_path, options)
        self.decoder = onnxruntime.InferenceSession(whisper.decoder_path, options)
        self.pairs = whisper.decoder.state_pairs

    def tokens(self, features: Floats) -> Iterator[int]:
        (heard,) = self.encoder.run(["last_hidden_state"], {"input_features": features})
        state = dict.fromkeys(self.pairs.values(), np.zeros((1, 6, 0, 64), np.float32))
        new = PROMPT
        for step in range(MOST_TOKENS):
            inputs = {"input_ids": [new], "encoder_hidden_states": heard, "use_cache_branch": [step > 0]}
            logits, *caches = self.decoder.run(["logits", *self.pairs], inputs | state)
            state |= {
                fed: cache for fed, cache in zip(self.pairs.values(), caches, strict=True) if cache.size
            }
            new = [int(logits[0, -1, : END + 1].argmax())]
            if new == [END]:
                return
            yield new[0]


def race(variant: str, features: Floats, threads: int) -> str:
    ours = Whisper(variant, threads)
    works = [lambda model=model: list(model.tokens(features)) for model in (ours, PeerWhisper(ours, threads))]
    tokens, peer_tokens = (work() for work in works)
    mine, theirs = np.min([[engines.turn(work) for work in works] for _ in range(3)], axis=0)
    agreement = "the same" if tokens == peer_tokens else f"against {len(peer_tokens)}"
    return f"{len(tokens)}, {agreement} | {mine * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / mine:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    features = log_mel(read_wav(args.sound)[:PIECE])
    print("| Model | Tokens | Axil, ms | ONNX Runtime, ms | Speed |\n|---|---|--:|--:|--:|")
    for name, variant in {"float32": "", "int8": "_quantized"}.items():
        print(f"| {name} | {race(variant, features, args.threads)} |")


if __name__ == "__main__":
    main()
