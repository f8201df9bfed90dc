"""Finds speech in a stream of sound, 32 ms at a time. A session keeps the model's memory between the chunks.

usage: python detect_voice.py silero_vad.onnx FILE.wav        the model is in the package silero-vad
"""

import sys
from collections.abc import Iterable, Iterator

import numpy as np
from wav import RATE, Floats, read_wav

import axil

CHUNK = 512
OVERLAP = 64  # the model also wants the end of the chunk before


def chances_of_speech(model: axil.Model, chunks: Iterable[Floats]) -> Iterator[float]:
    session = model.session()
    window = np.zeros(OVERLAP + CHUNK, np.float32)
    for chunk in chunks:
        window = np.concatenate([window[-OVERLAP:], chunk])
        yield session.run({"input": window[None], "sr": RATE})["output"].item()


def main(model_path: str, sound_path: str) -> None:
    sound = read_wav(sound_path)
    chunks = np.pad(sound, (0, -len(sound) % CHUNK)).reshape(-1, CHUNK)
    is_speech = False
    for index, chance in enumerate(chances_of_speech(axil.load(model_path, threads=1), chunks)):
        # Two thresholds keep it from flickering.
        threshold = 0.35 if is_speech else 0.5
        if (chance > threshold) != is_speech:
            is_speech = not is_speech
            print(f"{index * CHUNK / RATE:6.2f} s  speech {'starts' if is_speech else 'ends'}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
