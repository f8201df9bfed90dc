"""Triton's and KServe's own clients, which scripts/setup installs in an environment of their own."""

import subprocess
from pathlib import Path

import ml_dtypes  # noqa: F401 (NumPy learns bfloat16)
import numpy as np
import pytest

from support import ROOT, SHAPES, identity, reference, value

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", "object", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


@pytest.mark.parametrize("script", ["use_triton.py", "use_kserve.py"])
def test_a_published_client_works_as_it_is(serve, tmp_path, script):
    # Beyond the range 0..1, the scores grow so large that the softmax magnifies their rounding.
    pictures = np.random.default_rng(0).random((12, 3, 32, 32), np.float32)
    np.savez(
        tmp_path / "case.npz",
        picture=pictures,
        want=reference(SHAPES / "model.onnx", {"picture": pictures})[0],
    )
    (tmp_path / "écho 1.onnx").write_bytes(identity(*[value(name, [name], name) for name in DTYPES]))
    (tmp_path / "token").write_text("sesame\n")
    server = serve(
        f"shapes={SHAPES}/model.onnx", "écho 1.onnx", 'a"b\\c\nd=écho 1.onnx', "--token-file", "token"
    )

    program = [ROOT / ".venv/clients/bin/python", "-I", Path(__file__).parent / "clients" / script]
    subprocess.run(
        [*program, f"localhost:{server.port}", "sesame", tmp_path / "case.npz"], check=True, timeout=200
    )
