import importlib
import wave

import numpy as np
import pytest
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

import axil
from support import ROOT, SHARED, assert_close, reference


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module


def hum(rate):
    """A second of a vowel-like sound."""
    seconds = np.arange(rate) / rate
    return sum(np.sin(2 * np.pi * 120 * k * seconds) / k for k in range(1, 20)) / 4


def test_a_wav_file_comes_as_one_channel_at_16_khz(example, tmp_path):
    with wave.open(str(tmp_path / "hum.wav"), "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes((hum(44_100).repeat(2) * 32767).astype("<i2").tobytes())
    assert_close(example("wav").read_wav(str(tmp_path / "hum.wav")), hum(16_000).astype("f"), 1e-3)


def test_voice_detection_carries_the_state(example):
    path = SHARED / "corpus/onnx/silero_vad.onnx"
    if not path.exists():
        pytest.skip("the corpus is absent")
    sound = np.pad(hum(16_000)[: 4 * 512].astype("f"), (64, 0))
    got = list(example("detect_voice").chances_of_speech(axil.load(path), sound[64:].reshape(4, 512)))
    state = np.zeros((2, 1, 128), np.float32)
    for index, chance in enumerate(got):
        window = sound[None, index * 512 : index * 512 + 576]
        want, state = reference(path, {"input": window, "state": state, "sr": np.array(16_000)})
        assert chance == pytest.approx(want.item(), abs=1e-4)


def test_whisper_gives_the_tokens_of_its_branch_without_a_cache(example):
    transcribe = example("transcribe")
    try:
        whisper = transcribe.Whisper()
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"the Hugging Face hub cannot be reached: {error}")
    features = transcribe.log_mel(hum(16_000).astype("f"))
    tokens = [token for token, _ in zip(whisper.tokens(features), range(8), strict=False)]
    assert tokens

    inputs = dict.fromkeys(whisper.decoder.state_pairs.values(), np.zeros((1, 6, 0, 64), np.float32))
    inputs["encoder_hidden_states"] = reference(whisper.encoder_path, {"input_features": features})[0]
    inputs |= {"input_ids": np.array([transcribe.PROMPT + tokens]), "use_cache_branch": np.array([False])}
    logits = reference(whisper.decoder_path, inputs)[0][0, len(transcribe.PROMPT) - 1 : -1]
    assert logits[:, : transcribe.END + 1].argmax(1).tolist() == tokens
