"""Times `axil run` on a folder of photos beside a script with Pillow and ONNX Runtime.

    python bench/race_folder.py AXIL MODEL FOLDER [--threads T]

The model takes one float32 [N, 3, height, width]. A time is a whole process's, the least of the rounds.
The script is timed in each way that makes sense, and with Pillow's `draft`, which decodes at a reduced size.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import engines
import numpy as np
import onnxruntime
from PIL import Image

# Whether the threads take a file each, or else share each run of the model.
WAYS = {"threads for the model": False, "threads for the files": True}


def script(model: Path, folder: Path, threads: int, by_file: bool, draft: bool) -> None:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1 if by_file else threads
    session = onnxruntime.InferenceSession(model, settings)
    (picture,) = session.get_inputs()
    size = picture.shape[3], picture.shape[2]

    def line(file: Path) -> str:
        with Image.open(file) as image:
            if draft:
                image.draft("RGB", size)
            pixels = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR), np.float32)
        scores = session.run(None, {picture.name: pixels.transpose(2, 0, 1)[None] / 255})[0][0]
        return json.dumps({"file": str(file), "top": np.argsort(-scores)[:5].tolist()})

    with ThreadPoolExecutor(threads) as pool:
        print(*(pool.map if by_file else map)(line, sorted(folder.iterdir())), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("axil", help="the command")
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=WAYS, help="run the script in this way")
    parser.add_argument("--draft", action="store_true", help="with --only")
    options = parser.parse_args()
    if options.only:
        script(options.model, options.folder, options.threads, WAYS[options.only], options.draft)
        return

    shared = [options.model, options.folder, f"--threads={options.threads}"]
    commands = {"Axil": [options.axil, "run", *shared, "--top=5"]}
    for way in WAYS:
        commands[f"Pillow, {way}"] = [sys.executable, __file__, options.axil, *shared, f"--only={way}"]
        commands[f"Pillow with draft, {way}"] = [*commands[f"Pillow, {way}"], "--draft"]
    print("| Way | Seconds |\n|---|--:|")
    for name, command in commands.items():
        run = partial(subprocess.run, command, capture_output=True, check=True)
        print(f"| {name} | {min(engines.seconds_for(run) for _ in range(options.rounds)):.2f} |", flush=True)


if __name__ == "__main__":
    main()
