import threading
import time

import numpy as np
import pytest

import axil
from decoders import CACHES, FORMS, VOCABULARY, decoder, static_cache, step_inputs, without_past
from support import SHARED, assert_close, endless_loop, normal, parsed, reference

TEXT = np.random.default_rng(0).integers(VOCABULARY, size=(2, 300))


def logits_of(session, form, tokens, past):
    return session.run(step_inputs(form, tokens, past))["logits"]


def whole_text(form, tokens):
    """The logits and the caches that ONNX Runtime gives for all the tokens at once."""
    return reference(decoder(form), without_past(form, tokens))


def feed_in_pieces(session, form, tokens, sizes):
    ends = np.cumsum(sizes)
    pieces = [
        logits_of(session, form, tokens[:, end - n : end], end - n)
        for n, end in zip(sizes, ends, strict=True)
    ]
    return np.concatenate(pieces, 1)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_a_session_gives_the_results_of_the_whole_text(form, optimize):
    session = axil.load(decoder(form), optimize=optimize).session()
    assert [value.name for value in session.outputs] == ["logits"]
    logits, *caches = whole_text(form, TEXT)
    assert_close(feed_in_pieces(session, form, TEXT, [5, 1, 1, 3, 70, *[1] * 200, 20]), logits)
    for name, want in zip(CACHES, caches, strict=True):
        assert_close(session.state[f"past_key_values.{name}"], want)


@pytest.mark.parametrize("form", FORMS)
def test_a_session_gives_the_bits_of_runs_that_feed_the_cache_back(form):
    model = axil.load(decoder(form))
    session = model.session()
    inputs = without_past(form, TEXT[:, :4])
    logits_of(session, form, TEXT[:, :4], 0)
    for past in range(4, 140):
        outputs = model.run(inputs)
        inputs = step_inputs(form, TEXT[:, past : past + 1], past)
        got = session.run(inputs)["logits"]
        inputs |= {fed: outputs[name] for name, fed in session.pairs.items()}
        inputs |= {"use_cache_branch": np.array([True])} if form == "merged" else {}
        kept = inputs["past_key_values.0.key"].copy()
        np.testing.assert_array_equal(got, model.run(inputs)["logits"])
        np.testing.assert_array_equal(inputs["past_key_values.0.key"], kept)


@pytest.mark.parametrize("form", FORMS)
def test_a_step_of_a_decoder_copies_no_cache_but_to_append(form):
    model = axil.load(decoder(form))
    session = model.session()
    logits_of(session, form, TEXT[:, :77], 0)
    inputs = without_past(form, [[0], [0]]) | step_inputs(form, TEXT[:, 77:78], 77) | session.state
    inputs |= {"use_cache_branch": np.array([True])} if form == "merged" else {}
    steps = model.profile(inputs)
    assert [
        step.op for step in steps if 78 in step.shape and len(step.shape) > 3 and step.shape[-1] != 78
    ] == ["Append"] * len(CACHES)
    assert [step.op for step in steps].count("RowRotary") == len(CACHES)
    assert not any(step.is_plain for step in steps)


@pytest.mark.parametrize("form", FORMS)
def test_copies_and_truncation_serve_a_shared_prompt(form):
    session = axil.load(decoder(form)).session()
    feed_in_pieces(session, form, TEXT, [6, 1, 1])
    twin = session.copy()
    other = np.concatenate([TEXT[:, :8], TEXT[:, 100:101]], 1)
    assert_close(logits_of(twin, form, other[:, 8:], 8), whole_text(form, other)[0][:, 8:])
    assert_close(logits_of(session, form, TEXT[:, 8:9], 8), whole_text(form, TEXT[:, :9])[0][:, 8:])

    session.truncate(3)
    shorter = np.concatenate([TEXT[:, :3], TEXT[:, 200:201]], 1)
    assert_close(logits_of(session, form, shorter[:, 3:], 3), whole_text(form, shorter)[0][:, 3:])
    with pytest.raises(axil.InputError, match="cannot keep 5 positions"):
        session.truncate(5)
    session.reset()
    assert_close(logits_of(session, form, TEXT[:1, :2], 0), whole_text(form, TEXT[:1, :2])[0])


def test_assigning_the_state_reorders_beams():
    session = axil.load(decoder("concat")).session()
    feed_in_pieces(session, "concat", TEXT, [6, 1])
    session.state = {name: cache[[1, 1]] for name, cache in session.state.items()}
    beams = np.concatenate([TEXT[[1, 1], :7], TEXT[:, 7:8]], 1)
    assert_close(logits_of(session, "concat", beams[:, 7:], 7), whole_text("concat", beams)[0][:, 7:])
    with pytest.raises(axil.InputError, match='"input_ids" is not state'):
        session.state = {"input_ids": TEXT}
    with pytest.raises(axil.InputError, match="past_key_values.0.key"):
        session.state = {"past_key_values.0.key": normal(2, 3)}


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_a_static_cache_is_written_in_place_and_restored_after_a_failure(mode):
    session = axil.load(static_cache(mode)).session()
    cache = np.zeros((2, 2, 12, 4), np.float32)
    for start in [[0, 0], [2, 5], [1, 1], [10, 3] if mode == "linear" else [11, 25]]:
        inputs = {"keys": normal(2, 2, 2, 4), "start": np.array(start), "index": np.array([1])}
        with pytest.raises(axil.InputError, match="out of range"):
            session.run(
                inputs | {"keys": normal(2, 2, 2, 4), "start": np.array([0, 4]), "index": np.array([9])}
            )
        want, cache = reference(static_cache(mode), inputs | {"cache": cache})
        assert_close(session.run(inputs)["picked"], want)
        np.testing.assert_array_equal(session.state["cache"], cache)
    assert session.can_truncate == (mode == "linear")
    if session.can_truncate:
        session.truncate(2)
        cache[:, :, 2:] = 0
        np.testing.assert_array_equal(session.state["cache"], cache)


@pytest.mark.parametrize("form", FORMS)
def test_a_failed_or_cancelled_step_leaves_the_session_as_it_was(form):
    session = axil.load(decoder(form)).session()
    feed_in_pieces(session, form, TEXT, [4, 1])
    with pytest.raises(axil.InputError):
        logits_of(session, form, [[VOCABULARY], [0]], 5)
    with pytest.raises(axil.InputError):
        logits_of(session, form, TEXT[:1, 5:6], 5)
    with pytest.raises(axil.Cancelled):
        session.run(step_inputs(form, TEXT[:, 5:], 5), timeout=0)
    assert_close(logits_of(session, form, TEXT[:, 5:6], 5), whole_text(form, TEXT[:, :6])[0][:, 5:])


def test_state_that_another_node_reads_does_not_change_under_it():
    nodes = "cache_out = TensorScatter(cache, x) y = Sub(cache_out, cache)"
    source = parsed("(float[1,1,2] x, float[1,3,2] cache)", nodes, opset=24, outputs="(y, cache_out)")
    session = axil.load(source).session()
    differences = [session.run({"x": np.full((1, 1, 2), x, "f")})["y"][0, 0, 0] for x in (1, 5, 7)]
    assert differences == [1, 4, 2]


def test_state_never_shares_memory_with_what_the_caller_holds():
    source = parsed("(float[2] x, float[2] h)", "y = Identity(h) h_out = Identity(x)", outputs="(y, h_out)")
    session = axil.load(source).session()
    x = np.ones(2, np.float32)
    session.run({"x": x})
    x[:] = 9
    session.state["h"][:] = 9
    assert session.run({"x": x})["y"].tolist() == [1, 1]


def test_a_length_that_nothing_tells_is_not_guessed():
    nodes = "all = Concat<axis=1>(cache, x) y = ReduceMean<axes=[1]>(all) cache_out = Identity(x)"
    session = axil.load(parsed("(float[B,T] x, float[B,P] cache)", nodes, outputs="(y, cache_out)")).session()
    with pytest.raises(axil.InputError, match='size P of "cache", so set its first state'):
        session.run({"x": [[1.0, 1.0]]})
    session.state = {"cache": np.zeros((1, 0), "f")}
    assert session.run({"x": [[1.0, 1.0]]})["y"].item() == 1


def test_state_that_could_broadcast_starts_with_the_size_that_it_meets():
    nodes = "y = Add(x, h) h_out = ReduceMean<axes=[0]>(y)"
    session = axil.load(parsed("(float[T,B,4] x, float[1,N,4] h)", nodes, outputs="(y, h_out)")).session()
    assert session.run({"x": normal(3, 1, 4)})["y"].shape == (3, 1, 4)


def test_a_sliding_window_starts_empty_and_cannot_be_truncated():
    nodes = "all = Concat<axis=1>(past, x) present = Slice(all, from, to, axis) y = ReduceSum(all, axis)"
    constants = {"from": [-2], "to": [2**31], "axis": [1]}
    session = axil.load(
        parsed("(float[N,1] x, float[N,P] past)", nodes, constants, outputs="(y, present)")
    ).session()
    assert [session.run({"x": [[x]]})["y"].item() for x in (1.0, 2.0, 4.0, 8.0)] == [1, 3, 7, 14]
    assert not session.can_truncate
    with pytest.raises(axil.InputError, match="cannot be truncated"):
        session.truncate(1)


@pytest.mark.parametrize(
    ("name", "first", "others"),
    [
        ("silero_vad", ("input", (2, 576)), {"sr": np.array(16000)}),
        ("gtcrn_stream", ("mix", (1, 257, 1, 2)), {}),
    ],
)
def test_streaming_models_carry_their_state(name, first, others):
    path = SHARED / f"corpus/onnx/{name}.onnx"
    if not path.exists():
        pytest.skip("the corpus is absent")
    model = axil.load(path)
    session = model.session()
    assert len(session.inputs) == 1 + len(others)
    shapes = {
        value.name: [size if isinstance(size, int) else 2 for size in value.shape] for value in model.inputs
    }
    state = {fed: np.zeros(shapes[fed], np.float32) for fed in session.pairs.values()}
    for _ in range(4):
        inputs = {first[0]: normal(*first[1])} | others
        want = dict(
            zip([value.name for value in model.outputs], reference(path, inputs | state), strict=True)
        )
        state = {fed: want[output] for output, fed in session.pairs.items()}
        ((output, got),) = session.run(inputs).items()
        assert_close(got, want[output])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (None, "say which are state"),
        ({"z": "h"}, 'no output "z"'),
        ({"y": "z"}, 'no input "z"'),
        ({"y": "h", "audio_out": "h"}, "two outputs feed"),
        ({"wide": "h"}, r'"wide" is float32\[4\], so it cannot feed'),
    ],
)
def test_state_that_does_not_pair_up_is_refused(state, message):
    nodes = "y = Add(audio, h) audio_out = Neg(y) wide = Concat<axis=0>(y, y)"
    model = axil.load(parsed("(float[2] audio, float[2] h)", nodes, outputs="(y, audio_out, wide)"))
    with pytest.raises(axil.InputError, match=message):
        model.session(state)


def test_state_cannot_be_given_to_a_run():
    session = axil.load(decoder("concat")).session()
    with pytest.raises(axil.InputError, match="the session feeds itself"):
        session.run(without_past("concat", TEXT))


def test_a_second_thread_is_refused():
    session = axil.load(endless_loop()).session({"y": "x"})
    stop = threading.Event()

    def run_until_stopped():
        while not stop.is_set():
            with pytest.raises((axil.Cancelled, axil.InputError)):
                session.run(cancel=stop)

    worker = threading.Thread(target=run_until_stopped)
    worker.start()
    try:
        with pytest.raises(axil.InputError, match="one thread at a time"):
            for _ in range(10_000):
                session.reset()
                time.sleep(0.001)
    finally:
        stop.set()
        worker.join()
