"""Checks that published packages give the same results on axil.onnxruntime as on ONNX Runtime.

usage: python tests/real_models/packages.py FOLDER

It installs them in an environment in the folder, and runs use_packages.py there twice: with ONNX Runtime,
and on Axil from build/python after uninstalling that. CI leaves out its 700 MB of downloads.
"""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PACKAGES = ["rapidocr", "piper-tts", "fastembed", "openwakeword", "magika", "onnxruntime", "ml_dtypes"]
# Later releases fetch their models from elsewhere.
WAKE_WORD_MODELS = "openwakeword==0.4.0"
TOLERANCE = 1e-3


def difference(got, want):
    """As a fraction of the largest element. Texts must be equal."""
    if got.shape != want.shape or want.size == 0:
        return np.inf
    if want.dtype.kind == "U":
        return 0 if (got == want).all() else np.inf
    return np.abs(got.astype(float) - want).max() / np.abs(want).max()


def main(folder):
    if not (folder / "venv").exists():
        venv.create(folder / "venv", with_pip=True)

    def python(*arguments):
        variables = os.environ | {"PYTHONPATH": str(HERE.parents[1] / "build/python")}
        subprocess.run([folder / "venv/bin/python", *arguments], env=variables, check=True)

    python("-m", "pip", "install", "--quiet", *PACKAGES)
    python("-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder, WAKE_WORD_MODELS)
    with zipfile.ZipFile(next(folder.glob("openwakeword-*.whl"))) as wheel:
        wheel.extractall(folder / "wake")

    python(HERE / "use_packages.py", folder, folder / "want.npz")
    python("-m", "pip", "uninstall", "--quiet", "--yes", "onnxruntime")
    python("-m", "axil.onnxruntime", HERE / "use_packages.py", folder, folder / "got.npz")

    got, want = np.load(folder / "got.npz"), np.load(folder / "want.npz")
    differences = {name: difference(got[name], want[name]) for name in want}
    for name, found in differences.items():
        shown = want[name].tolist() if want[name].dtype.kind == "U" else want[name].shape
        print(f"{'ok  ' if found <= TOLERANCE else 'FAIL'} {name:26} {found:.0e}  {shown}")
    return all(found <= TOLERANCE for found in differences.values())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(0 if main(Path(sys.argv[1]).resolve()) else 1)
