"""Runs a Python program with Axil in the place of ONNX Runtime."""

import argparse
import runpy
import sys
from pathlib import Path

from ._install import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m axil.onnxruntime", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("program", help="the script to run")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the program")
    options = parser.parse_args()
    if not options.is_module and not Path(options.program).exists():
        parser.error(f"there is no file {options.program!r}")

    # The parser would drop a "--" that is meant for the program.
    sys.argv = sys.argv[sys.argv.index(options.program, 1) :]
    if options.is_module:
        install()
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        if sys.path[0] == str(Path.cwd()):  # which `python -m` has put there
            del sys.path[0]
        sys.path.insert(0, str(Path(options.program).resolve().parent))
        install()
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
