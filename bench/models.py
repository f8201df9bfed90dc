"""Writes the models of the benchmarks, with seeded weights, and an input for each case.

    python bench/models.py FOLDER [--set suite|other_kinds]

It needs torch, torchvision, transformers, onnx and onnxruntime.
A case is FOLDER/MODEL.CASE.npz, and belongs to FOLDER/MODEL.onnx.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from networks import other_kinds, suite
from networks.common import Model
from onnxruntime import quantization

SETS = {"suite": suite.MAKERS, "other_kinds": other_kinds.MAKERS}


class Noise(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.batches = ({"x": torch.randn(1, 3, 224, 224).numpy()} for _ in range(2))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.batches, None)


def export(model: Model, path: Path) -> None:
    for case, inputs in model.cases.items():
        np.savez(path.with_suffix(f".{case}.npz"), **inputs)
    traced = next(iter(model.cases.values()))
    axes = {key: {axis: f"size{axis}" for axis in model.open_axes} for key in traced}
    options = {"input_names": list(traced), "dynamic_axes": axes, "opset_version": 17, "dynamo": False}
    torch.onnx.export(model.network.eval(), tuple(traced.values()), path, **options)


def quantize_suite(folder: Path) -> None:
    quantization.quantize_dynamic(folder / "minilm.onnx", folder / "minilm_int8.onnx")
    quantization.quantize_static(
        folder / "resnet50.onnx", folder / "resnet50_int8.onnx", Noise(), per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="suite")
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    for name, make in SETS[options.set].items():
        torch.manual_seed(1)
        export(make(), options.folder / f"{name}.onnx")
    if options.set == "suite":
        quantize_suite(options.folder)


if __name__ == "__main__":
    main()
