"""ONNX's own conformance cases, through `axil.backend`. docs/onnx.md explains the ones that are refused."""

import functools
import re
import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
import pytest
from onnx import helper

import axil
import axil.backend
from support import assert_close, instruction_sets, python, resaved

REFUSED = re.compile(
    "test_(adagrad|adam|momentum|nesterov_momentum|gradient_of|image_decoder|dequantize_?packed)"
)
# These expect one particular draw, which ONNX itself says that no implementation need repeat.
RANDOM = re.compile("test_bernoulli")
# These expect other rounding than their graphs give when each node is rounded correctly. They are held to the
# precision of their type instead, and do not count as passed. ONNX's runner cannot compare the last at all.
INEXACT = re.compile(
    "test_(logsoftmax_small_log_probability_.*_expanded|attention_4d_causal_fp16_expanded"
    "|dft_inverse(_opset19)?_cpu|loop16_seq_none)"
)

# GridSample takes positions from -1 to 1, so a saved file rounds them once more.
RESAMPLED = re.compile("test_(gridsample_aligncorners_true|basic_deform_conv_with_padding)_cpu")


class Plain(axil.backend.Backend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        return super().prepare(model, device, optimize=False, **kwargs)


class Saved(axil.backend.Backend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        saved = onnx.load_from_string(resaved(model.SerializeToString()))
        onnx.checker.check_model(saved, full_check=True)
        return super().prepare(saved, device, **kwargs)


class WithinRounding(onnx.backend.test.BackendTest):
    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, *_, **__):
        for want, got in zip(ref_outputs, outputs, strict=True):
            if isinstance(want, list):
                cls.assert_similar_outputs(want, got)
            else:
                assert_close(got, want, np.finfo(want.dtype).eps)


@functools.cache
def cases(backend, runner=onnx.backend.test.BackendTest, networks=False):
    """The CPU cases: the small ones, or else the whole networks, on which plain kernels would be slow."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        groups = runner(backend).test_cases
    return {
        name: getattr(group(name), name)
        for title, group in groups.items()
        if ("Real" in title) == networks
        for name in vars(group)
        if name.endswith("_cpu")
    }


NAMES = sorted(cases(Plain))


@pytest.mark.parametrize("name", [name for name in NAMES if not RANDOM.match(name)])
@pytest.mark.parametrize("backend", [Plain, axil.backend, Saved], ids=["plain", "optimized", "saved"])
def test_case(backend, name):
    if REFUSED.match(name):
        with pytest.raises((axil.Error, unittest.SkipTest), match="support|Not compatible"):
            cases(backend)[name]()
    elif INEXACT.match(name) or (backend is Saved and RESAMPLED.match(name)):
        cases(backend, WithinRounding)[name]()
    else:
        cases(backend)[name]()


def run_whole_networks():
    for case in cases(axil.backend, networks=True).values():
        case()


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_whole_networks(tmp_path, instruction_set):
    """A process chooses its instruction set once."""
    script = "import test_onnx_backend; test_onnx_backend.run_whole_networks()"
    assert python(script, AXIL_MAX_SIMD=instruction_set, ONNX_MODELS=str(tmp_path)).returncode == 0


def test_at_least_97_percent_must_pass():
    excused = [name for name in NAMES if any(kind.match(name) for kind in (REFUSED, RANDOM, INEXACT))]
    assert len(excused) <= 0.03 * len(NAMES)


def test_run_node():
    x = np.float32([[1, -2], [3, 4]])
    outputs = axil.backend.run_node(helper.make_node("Clip", ["x", "", "high"], ["y"]), [x, np.float32(2)])
    np.testing.assert_array_equal(outputs["y"], np.minimum(x, 2))
    (old,) = axil.backend.run_node(helper.make_node("Softmax", ["x"], ["y"], axis=0), [x], opset_version=11)
    assert old.sum() == pytest.approx(1)


def test_other_devices_are_refused():
    assert not axil.backend.supports_device("CUDA:0")
    with pytest.raises(axil.Error, match="CPU"):
        axil.backend.prepare(onnx.ModelProto(), "CUDA")
