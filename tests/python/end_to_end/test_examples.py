import re
import runpy
import subprocess

import numpy as np
import pytest
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

import axil
from support import BUILD, ROOT, SHAPES, assert_close, reference

LABELS = (SHAPES / "labels.txt").read_text().split()
SENTENCES = [
    "Rain.",
    "A heron stood in the shallows, waiting.",
    "¿Dónde está la estación? 駅はどこですか",
    "Because the bridge was closed for repairs, " * 9 + "we took the ferry.",
    "",
    "Add 250 g of flour and knead for ten minutes.",
    "The compiler rejected the program, since two of its types did not agree.",
]


def test_the_example_picture_is_a_star(cli):
    arguments = "-i", SHAPES / "picture.png", "--top", 1, "--labels", SHAPES / "labels.txt"
    assert cli("run", SHAPES / "model.onnx", *arguments).stdout.split()[:2] == ["probabilities", "star"]
    assert (SHAPES / "model.onnx").stat().st_size < 200_000


def test_the_example_model_knows_new_pictures():
    pictures, classes = runpy.run_path(SHAPES / "train.py")["make_batch"](np.random.default_rng(1), 200)
    inputs = {"picture": pictures.transpose(0, 3, 1, 2)}
    probabilities = axil.load(SHAPES / "model.onnx").run(inputs)["probabilities"]
    assert_close(probabilities, reference(SHAPES / "model.onnx", inputs)[0])
    assert np.mean(probabilities.argmax(1) == classes) > 0.95


def test_the_cpp_example_sees_a_ring():
    printed = subprocess.check_output([BUILD / "examples/cpp/classify", SHAPES / "model.onnx"], text=True)
    assert LABELS[np.argmax([float(line) for line in printed.split()])] == "ring"


@pytest.fixture(scope="module")
def embedder():
    try:
        return runpy.run_path(ROOT / "examples/embed_sentences.py")["Embedder"]()
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"the Hugging Face hub cannot be reached: {error}")


@pytest.mark.parametrize(
    "chosen", [slice(1), slice(3), slice(7), slice(3, 4), slice(4, 7), slice(1, 3)], ids=str
)
def test_one_minilm_serves_every_batch_and_length(embedder, chosen):
    inputs = embedder.tokenize(SENTENCES[chosen])
    (want,) = reference(embedder.model_path, inputs)
    assert_close(embedder.model.run(inputs)["last_hidden_state"], want)

    lengths = inputs["attention_mask"].sum(1)
    assert len(set(lengths)) > 1 or len(lengths) == 1, "a batch should need padding"
    means = np.array([tokens[:length].mean(0) for tokens, length in zip(want, lengths, strict=True)])
    assert_close(embedder.embed(SENTENCES[chosen]), means / np.linalg.norm(means, axis=1, keepdims=True))


def run_snippets(page):
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(snippet, names)
    return names


def test_the_readme_embeds_sentences(embedder):
    assert run_snippets("README.md")["embeddings"].shape == (2, 384)


def test_the_snippets_of_the_python_page_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "graph" in run_snippets("docs/python.md")
