"""Uses packages that run on ONNX Runtime as their users do, and saves the results. packages.py runs this."""

import sys
from pathlib import Path

import numpy as np
import openwakeword
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import hf_hub_download
from magika import Magika
from PIL import Image, ImageDraw, ImageFont
from piper import PiperVoice, SynthesisConfig
from rapidocr import RapidOCR
from scipy import signal

MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
LINES = ["The cat sat on the mat.", "Invoice 2048, total 31.50", "Small engines start quickly"]


def read_text():
    page = Image.new("RGB", (520, 200), "white")
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((20, 20 + 60 * row), line, "black", ImageFont.load_default(32))
    found = RapidOCR()(np.asarray(page))
    return {"rapidocr texts": found.txts, "rapidocr boxes": found.boxes, "rapidocr scores": found.scores}


def speak(text):
    """Without noise, since each runtime draws its own."""
    voice = PiperVoice.load(hf_hub_download(*VOICE), hf_hub_download(VOICE[0], VOICE[1] + ".json"))
    chunks = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return np.concatenate([chunk.audio_float_array for chunk in chunks]), voice.config.sample_rate


def listen(models, audio, rate):
    np.random.seed(0)  # It fills its buffers with noise.
    listener = openwakeword.Model(
        [str(models / "alexa_v0.1.onnx"), str(models / "hey_jarvis_v0.1.onnx")],
        inference_framework="onnx",
        melspec_model_path=str(models / "melspectrogram.onnx"),
        embedding_model_path=str(models / "embedding_model.onnx"),
    )
    samples = (signal.resample_poly(audio, 16000, rate) * 20000).astype(np.int16)
    scores = np.array([list(frame.values()) for frame in listener.predict_clip(samples)])
    heard = [name for name, best in zip(listener.models, scores.max(0), strict=True) if best > 0.5]
    detector = openwakeword.VAD(str(models / "silero_vad.onnx"))
    speech = [detector.predict(frame) for frame in samples[: len(samples) // 480 * 480].reshape(-1, 480)]
    return {"openwakeword scores": scores, "openwakeword heard": heard, "openwakeword speech": speech}


def embed(folder):
    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), dim=384)
    embedder = TextEmbedding(MINILM, cache_dir=str(folder / "fastembed"))
    return {
        "fastembed": list(embedder.embed(LINES)),
        "fastembed in workers": list(embedder.embed(LINES, batch_size=1, parallel=2)),
    }


def identify():
    found = Magika().identify_path(Path(__file__))
    return {"magika label": str(found.output.label), "magika score": found.score}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    audio, rate = speak("Alexa, what is the weather like today?")
    if not (folder / "speech.npy").exists():  # so that both runtimes listen to the same samples
        np.save(folder / "speech.npy", audio)
    heard = listen(folder / "wake/openwakeword/resources/models", np.load(folder / "speech.npy"), rate)
    np.savez(sys.argv[2], piper=audio, **heard, **read_text(), **embed(folder), **identify())
