"""Real models by other people, checked against ONNX Runtime by the scripts that come with the corpus."""

import os
import subprocess
import sys

import pytest

from support import BUILD, SHARED, needs_corpus


@needs_corpus
@pytest.mark.parametrize("check", ["run", "shapes"])
def test_onnx_models(check):
    command = [sys.executable, "-B", SHARED / "accept/onnx_models.py", check, SHARED / "corpus/onnx"]
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
