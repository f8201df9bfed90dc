import codecs
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axil
from decoders import CONTEXT, FORMS, SHORT_CONTEXT, VOCABULARY, decoder, without_past, write_folder
from support import SHAPES, reference

PROMPT = [3, 14, 15, 9, 26]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {% generation %}{{ m.content }}{%- endgeneration %} "
    "{{ eos_token }} {% endfor %}assistant"
)
WORDS = ["<end>", "user", "assistant", "system", *(f"w{i}" for i in range(4, VOCABULARY))]


def next_logits(form, text):
    return reference(decoder(form), without_past(form, text))[0][0, -1].astype(float)


def greedy(form, prompt, count):
    """By ONNX Runtime, which runs the whole text for each token."""
    text = list(prompt)
    for _ in range(count):
        text.append(int(next_logits(form, text).argmax()))
    return text[len(prompt) :]


@pytest.fixture
def generator(tmp_path):
    return axil.Generator(write_folder(tmp_path, "group_query"))


@pytest.mark.parametrize("form", FORMS)
def test_greedy_tokens_do_not_depend_on_what_was_generated_before(tmp_path, form):
    generator = axil.Generator(write_folder(tmp_path, form))
    long = np.random.default_rng(0).integers(VOCABULARY, size=350).tolist()
    continued = PROMPT + greedy(form, PROMPT, 6) + [7, 8]
    for prompt in [PROMPT, continued, PROMPT, long, long[:200], [1]]:
        assert list(generator.generate(prompt, max_tokens=6)) == greedy(form, prompt, 6)


def test_the_cache_is_made_again_when_long_rope_changes_its_angles(tmp_path):
    write_folder(tmp_path, "long_rope")
    scaling = {"rope_scaling": {"long_factor": []}, "original_max_position_embeddings": SHORT_CONTEXT}
    (tmp_path / "config.json").write_text(json.dumps(scaling))
    generator = axil.Generator(tmp_path)
    text = np.random.default_rng(0).integers(VOCABULARY, size=350).tolist()
    for length in [SHORT_CONTEXT - 4, 350, 200, SHORT_CONTEXT + 1]:
        assert list(generator.generate(text[:length], 12)) == greedy("long_rope", text[:length], 12)


def test_a_generator_takes_a_file_or_a_model(tmp_path):
    want = greedy("concat", PROMPT, 4)
    write_folder(tmp_path, "concat", eos_token_id=want[3])
    (tmp_path / "onnx").mkdir()
    path = (tmp_path / "model.onnx").rename(tmp_path / "onnx/model.onnx")
    for source in (tmp_path, str(path)):
        assert list(axil.Generator(source).generate(PROMPT)) == want[: want.index(want[3])]
    assert list(axil.Generator(axil.load(path)).generate(np.array([PROMPT]), 4)) == want


def test_it_says_why_it_ended(generator):
    first = greedy("group_query", PROMPT, 1)
    for prompt, options, count, ending in [
        (PROMPT, {"max_tokens": 2}, 2, "max_tokens"),
        (PROMPT, {"max_tokens": 0}, 0, "max_tokens"),
        (PROMPT, {"stop": first}, 0, "stop"),
        ([1] * (CONTEXT - 3), {"stop": []}, 3, "context"),
    ]:
        generation = generator.generate(prompt, **options)
        assert (len(list(generation)), generation.ending) == (count, ending)


@pytest.mark.parametrize(
    "options",
    [{"temperature": 8}, {"temperature": 30, "top_k": 3}, {"temperature": 12, "top_p": 0.6}, {"top_k": 1}],
    ids=str,
)
def test_draws_follow_the_chances(generator, options):
    logits = next_logits("group_query", PROMPT)
    order = np.argsort(-logits)
    chances = np.exp((logits - logits.max()) / options.get("temperature", 1))
    chances[order[options.get("top_k", VOCABULARY) :]] = 0
    before = np.cumsum(chances[order]) - chances[order]
    chances[order[before > options.get("top_p", 1) * chances.sum()]] = 0
    chances /= chances.sum()

    draws = [next(generator.generate(PROMPT, seed=seed, **options)) for seed in range(3000)]
    shares = np.bincount(draws, minlength=VOCABULARY) / len(draws)
    assert not shares[chances == 0].any()
    np.testing.assert_allclose(shares, chances, atol=0.035)


@pytest.mark.parametrize("form", ["group_query", "concat"])
def test_defaults_come_from_the_folder_even_as_windows_saves_it(tmp_path, form):
    write_folder(tmp_path, form, do_sample=True, temperature=20.0, top_k=30)
    for file in tmp_path.glob("*.json"):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b",", b",\r\n"))
    generator = axil.Generator(tmp_path)
    sampled = list(generator.generate(PROMPT, 12, seed=1))
    assert sampled == list(generator.generate(PROMPT, 12, temperature=20, top_k=30, seed=1))
    assert sampled != list(generator.generate(PROMPT, 12, seed=2))
    assert list(generator.generate(PROMPT, 12, temperature=0)) == greedy(form, PROMPT, 12)


def test_a_repetition_penalty_lowers_the_tokens_of_the_text(generator):
    text = list(PROMPT)
    for token in generator.generate(PROMPT, 10, repetition_penalty=3):
        logits = next_logits("group_query", text)
        logits[text] = np.where(logits[text] > 0, logits[text] / 3, logits[text] * 3)
        assert token == logits.argmax()
        text.append(token)


def test_texts_that_are_made_at_once_do_not_mix(generator):
    prompts = [[i, i + 1, 9] for i in range(8)]
    want = [greedy("group_query", prompt, 5) for prompt in prompts]
    in_turns = zip(*(generator.generate(prompt, 5) for prompt in prompts), strict=True)
    assert np.transpose(list(in_turns)).tolist() == want
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda prompt: list(generator.generate(prompt, 5)), prompts)) == want


def test_a_cancelled_generation_can_go_on(generator):
    cancel = threading.Event()
    generation = generator.generate(PROMPT, 4, cancel=cancel)
    first = next(generation)
    cancel.set()
    with pytest.raises(axil.Cancelled):
        next(generation)
    cancel.clear()
    assert [first, *generation] == greedy("group_query", PROMPT, 4)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([], {}, "at least one token"),
        ([1] * CONTEXT, {}, f"{CONTEXT} tokens, but the model's context holds {CONTEXT}"),
        ([1, VOCABULARY], {}, f"token 1 of the prompt is {VOCABULARY}"),
        ([-1], {}, "token 0 of the prompt is -1"),
        ("hello", {}, "not text"),
        ([1.5], {}, "one list of integers"),
        ([[1], [2]], {}, "one list of integers"),
        ([1], {"temperature": -1}, "temperature must"),
        ([1], {"top_p": 0}, "top_p must"),
        ([1], {"max_tokens": -1}, "max_tokens must"),
    ],
)
def test_bad_prompts_and_options_are_refused_at_once(generator, prompt, options, message):
    with pytest.raises(axil.InputError, match=message):
        generator.generate(prompt, **options)


def test_what_is_no_decoder_is_refused(tmp_path):
    with pytest.raises(axil.ModelError, match="holds no decoder"):
        axil.Generator(tmp_path)
    with pytest.raises(axil.ModelError, match='no text decoder: it has no input "input_ids"'):
        axil.Generator(SHAPES)
    for text, message in [
        ("{", "not a valid"),
        ('{"model": {"decoder": {"filename": "../x"}}}', "not in its folder"),
    ]:
        (tmp_path / "genai_config.json").write_text(text)
        with pytest.raises(axil.ModelError, match=message):
            axil.Generator(tmp_path)


def write_chat_folder(folder, template=TEMPLATE, words=WORDS):
    model = {"type": "WordLevel", "vocab": {word: i for i, word in enumerate(words)}, "unk_token": "<end>"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": model,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    settings = {"chat_template": template, "eos_token": {"content": "<end>"}}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return write_folder(folder, "group_query")


def answer_to(text, count):
    return " ".join(WORDS[token] for token in greedy("group_query", map_words(text), count))


def map_words(text):
    return [WORDS.index(word) for word in text.split()]


def chat_in_terminal(folder, lines):
    command = [sys.executable, "-m", "axil.chat", folder, "--max-tokens", "3"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, input=lines, env=environment, capture_output=True, text=True)


def test_a_chat_follows_the_folders_template(tmp_path):
    write_chat_folder(tmp_path)
    first = answer_to("user w5 w6 <end> assistant", 3)
    second = answer_to(f"user w5 w6 <end> assistant {first} <end> user w7 <end> assistant", 3)
    assert "".join(axil.Generator(tmp_path).chat("w5 w6", max_tokens=3)) == first
    assert chat_in_terminal(tmp_path, "w5 w6\n\nw7\n").stdout.splitlines() == [first, second]


def test_a_chat_shows_control_characters_as_text(tmp_path):
    write_chat_folder(tmp_path, words=[*WORDS[:4], *(f"\x1b[2J{word}" for word in WORDS[4:])])
    shown = chat_in_terminal(tmp_path, "user\n").stdout
    assert "\\x1b[2J" in shown
    assert "\x1b" not in shown


def test_a_template_runs_in_a_sandbox(tmp_path):
    write_chat_folder(tmp_path, "{{ messages.__class__.__mro__ }}")
    with pytest.raises(axil.ModelError, match="unsafe"):
        axil.Generator(tmp_path).chat("w5")
