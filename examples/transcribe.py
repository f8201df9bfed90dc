"""Transcribes English speech with Whisper. A session keeps the decoder's caches from token to token.

usage: python transcribe.py FILE.wav        needs huggingface_hub and tokenizers>=1
"""

import sys
from collections.abc import Iterator

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from wav import RATE, Floats, read_wav

import axil

REPOSITORY = "Xenova/whisper-tiny"
PIECE = 30 * RATE  # what the model hears at once
WINDOW, HOP, BANDS = 400, 160, 80
END = 50257  # the tokens after it are not text
PROMPT = [50258, 50259, 50359, 50363]  # start, English, transcribe, no timestamps
MOST_TOKENS = 224


def mel_filters() -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz and logarithmic above."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / growth, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * growth))
    frequencies = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(frequencies, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners], np.float32)


def log_mel(sound: Floats) -> Floats:
    padded = np.pad(np.pad(sound, (0, PIECE - len(sound))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:PIECE:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    features: Floats = (np.maximum(levels, levels.max() - 8) / 4 + 1).astype(np.float32)
    return features[None]


class Whisper:
    def __init__(self, variant: str = "", threads: int | None = None) -> None:
        """`variant` is "" or "_quantized"."""
        self.encoder_path = hf_hub_download(REPOSITORY, f"onnx/encoder_model{variant}.onnx")
        self.decoder_path = hf_hub_download(REPOSITORY, f"onnx/decoder_model_merged{variant}.onnx")
        # Both files also give out their attention weights, which take time and are not needed here.
        names = [
            value.name for value in axil.read(self.decoder_path).outputs if "attentions" not in value.name
        ]
        self.encoder = axil.load(self.encoder_path, outputs=["last_hidden_state"], threads=threads)
        self.decoder = axil.load(self.decoder_path, outputs=names, threads=threads)

    def tokens(self, features: Floats) -> Iterator[int]:
        heard = self.encoder.run({"input_features": features})["last_hidden_state"]
        session = self.decoder.session()
        new = PROMPT
        for _ in range(MOST_TOKENS):
            logits = session.run({"input_ids": [new], "encoder_hidden_states": heard})["logits"]
            new = [int(logits[0, -1, : END + 1].argmax())]
            if new == [END]:
                return
            yield new[0]


def main(path: str) -> None:
    sound = read_wav(path)
    whisper = Whisper()
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    for start in range(0, len(sound), PIECE):
        tokens = list(whisper.tokens(log_mel(sound[start : start + PIECE])))
        print(tokenizer.decode(tokens).strip())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
