"""Reads sound for the examples on speech."""

import sys
import wave

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
Floats = NDArray[np.float32]


def read_wav(path: str) -> Floats:
    """One channel at 16 kHz, between -1 and 1."""
    try:
        with wave.open(path) as file:
            channels, width, rate = file.getparams()[:3]
            frames = file.readframes(file.getnframes())
    except (OSError, EOFError, wave.Error) as error:
        sys.exit(f"cannot read {path} as a WAV file of 16-bit integers: {error}")
    if width != 2 or not frames:
        sys.exit(
            f"{path} has {len(frames)} bytes of {8 * width}-bit sound, but this example reads 16-bit sound"
        )
    sound = np.frombuffer(frames, "<i2").reshape(-1, channels).mean(1) / 32768
    length = max(len(sound) * RATE // rate, 1)
    resampled: Floats = (np.fft.irfft(np.fft.rfft(sound), length) * length / len(sound)).astype(np.float32)
    return resampled
