"""usage: python -m mxnet_reference.export_models FOLDER [NAME...]

Writes whole models with MXNet's full results, for test_mxnet_models.py: the corpus, and networks of
GluonCV and GluonNLP. Weights that are not published are seeded. CONTRIBUTING.md says how to run this.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from .recording import CORPUS, TRAINED, model_inputs
from .running import bind, load_symbol, load_weights, mx, run

UNTRAINED = {
    "inception-v3": (None, 3, 299, 299),
    "legacy-0.8-mlp": (None, 200),
    "lightened-cnn": (None, 1, 128, 128),
    "lstm-ptb": (60, None),
    "resnet-152": (None, 3, 96, 96),
    "retinaface-mnet25": (None, 3, 150, 130),
    "se-resnext50": (None, 3, 96, 96),
    "squeezenet-v1.1": (None, 3, 224, 224),
    "sr-rnan-nonlocal": (None, 1, 16, 16),
    "ssd-sagemaker-train": (None, 3, 160, 160),
    "yolo3-mobilefacedet": (None, 256, 256, 3),
}
GLUONCV = {
    "mobilenetv3_small": (None, 3, 224, 224),
    "ssd_512_mobilenet1.0_voc": (None, 3, 128, 160),
    "yolo3_mobilenet1.0_voc": (None, 3, 128, 160),
    "faster_rcnn_resnet50_v1b_voc": (1, 3, 192, 224),
    "faster_rcnn_fpn_resnet50_v1b_coco": (1, 3, 128, 192),
    "deeplab_resnet50_ade": (None, 3, 64, 64),
    "psp_resnet50_ade": (None, 3, 64, 64),
}
# With no norms between its residual blocks, this one would overflow.
GAINS = {"sr-rnan-nonlocal": 0.5}
LEARNED = ("_weight", "_bias", "_gamma", "_beta")
ROI_ALIGN = mx.sym.contrib.ROIAlign


def seeded(name, shape, random, gain=1):
    if name.endswith(("gamma", "_var", "scale")) or "anchor" in name:
        return mx.nd.array(random.uniform(0.5, 1, shape))
    fan_in = np.prod(shape[1:]) if len(shape) > 1 else 100
    return mx.nd.array(random.standard_normal(shape) * gain / np.sqrt(fan_in))


def calibrate(symbol, inputs, weights):
    """Sets each BatchNorm's statistics to those of `inputs`, as training would. Otherwise the signal dies
    away in a deep network, and the outputs say nothing about its first layers."""
    graph = json.loads(symbol.tojson())
    norms = [node for node in graph["nodes"] if node["op"] == "BatchNorm"]
    if not norms:
        return
    for node in norms:
        node.setdefault("attrs", {})["use_global_stats"] = "False"
    graph["heads"] = [node["inputs"][0] for node in norms]
    seen = bind(mx.sym.load_json(json.dumps(graph)), inputs, weights).forward(is_train=True)
    for node, x in zip(norms, seen, strict=True):
        channels = x.asnumpy().swapaxes(0, 1).reshape(x.shape[1], -1)
        mean, variance = (graph["nodes"][entry[0]]["name"] for entry in node["inputs"][3:])
        weights[mean] = mx.nd.array(channels.mean(1))
        # The floor is for the channels that hardly vary in so few samples.
        weights[variance] = mx.nd.array(channels.var(1) + 0.1 * np.square(channels).mean())


def finish(folder, symbol, weights, make_inputs, batches=(1, 3)):
    states = symbol.list_auxiliary_states()
    if not (folder / "model-0000.params").exists():
        calibrate(symbol, make_inputs(batches[-1]), weights)
        named = {f"{'aux' if name in states else 'arg'}:{name}": x for name, x in weights.items()}
        mx.nd.save(str(folder / "model-0000.params"), named)
    for batch in batches:
        inputs = make_inputs(batch)
        np.savez(folder / f"inputs-{batch}.npz", **inputs)
        np.savez(folder / f"outputs-{batch}.npz", **run(symbol, inputs, weights))


def trained(folder):
    for file in ["model-symbol.json", "model-0000.params"]:
        shutil.copyfile(CORPUS / folder.name / file, folder / file)
    weights = load_weights(folder / "model-0000.params")
    finish(
        folder,
        load_symbol(folder / "model-symbol.json"),
        weights,
        partial(model_inputs, TRAINED[folder.name]),
    )


def untrained(folder):
    shutil.copyfile(next((CORPUS / folder.name).glob("*-symbol.json")), folder / "model-symbol.json")
    symbol = load_symbol(folder / "model-symbol.json")
    labels = {"softmax_label": (60, None)} if folder.name == "lstm-ptb" else {}
    if folder.name == "ssd-sagemaker-train":
        symbol = mx.sym.Group([symbol[0], symbol[3]])
        labels = {"label": (None, 2, 5)}

    def make_inputs(batch):
        inputs = model_inputs({"data": UNTRAINED[folder.name], **labels}, batch)
        if folder.name == "lstm-ptb":
            inputs["data"] = np.floor(np.abs(inputs["data"]) * 2000)
        return inputs

    random = np.random.RandomState(0)
    arguments, _, states = symbol.infer_shape(**{name: x.shape for name, x in make_inputs(1).items()})
    shapes = zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states, strict=True)
    gain = GAINS.get(folder.name, 1)
    weights = {
        name: seeded(name, shape, random, gain)
        for name, shape in shapes
        if name != "data" and "label" not in name
    }
    finish(folder, symbol, weights, make_inputs)


def export(folder, net, make_inputs, batches=(1, 3)):
    net.initialize(force_reinit=True)
    net.hybridize()
    net(*map(mx.nd.array, make_inputs(1).values()))
    net.export(str(folder / "model"))
    weights = load_weights(folder / "model-0000.params")
    random = np.random.RandomState(0)
    weights |= {name: seeded(name, x.shape, random) for name, x in weights.items() if name.endswith(LEARNED)}
    (folder / "model-0000.params").unlink()
    finish(folder, load_symbol(folder / "model-symbol.json"), weights, make_inputs, batches)


def roi_align_with_zeros(data, rois, *arguments, **settings):
    """A feature pyramid marks a region as unused with a negative picture number, and sums over its levels.
    MXNet's CPU kernel leaves such a region's result unwritten, so this supplies the zeros."""
    pooled = ROI_ALIGN(data, rois, *arguments, **settings)
    used = rois.slice_axis(axis=1, begin=0, end=1).reshape((-1,)) >= 0
    return mx.sym.where(used, pooled, pooled.zeros_like())


def gluoncv(folder):
    from gluoncv.model_zoo import get_model

    shape = GLUONCV[folder.name]
    settings = {} if folder.name.startswith("mobilenet") else {"pretrained_base": False}
    if folder.name.endswith("_ade"):
        settings["crop_size"] = shape[-1]
    net = get_model(folder.name, pretrained=False, **settings)
    if folder.name.startswith("faster_rcnn"):  # Fewer regions, for speed.
        net._rpn_test_post_nms = net.rpn._test_post_nms = 24
    pooling = roi_align_with_zeros if "_fpn_" in folder.name else ROI_ALIGN
    with mock.patch.object(mx.sym.contrib, "ROIAlign", pooling):
        export(folder, net, partial(model_inputs, {"data": shape}), (1,) if shape[0] else (1, 3))


def bert(folder):
    from gluonnlp.model import BERTEncoder, BERTModel

    def make_inputs(batch):
        random = np.random.RandomState(batch)
        inputs = (
            random.randint(0, 1000, (batch, 24)),
            random.randint(0, 2, (batch, 24)),
            random.randint(5, 24, batch),
        )
        return {f"data{index}": x.astype("float32") for index, x in enumerate(inputs)}

    encoder = BERTEncoder(num_layers=4, units=256, hidden_size=1024, max_length=128, num_heads=4, dropout=0.1)
    net = BERTModel(encoder, 1000, 2, units=256, embed_size=256, use_decoder=False, use_classifier=False)
    export(folder, net, make_inputs)


if __name__ == "__main__":
    makers = {
        **dict.fromkeys(TRAINED, trained),
        **dict.fromkeys(UNTRAINED, untrained),
        **dict.fromkeys(GLUONCV, gluoncv),
        "bert": bert,
    }
    for name in sys.argv[2:] or makers:
        print(name, flush=True)
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model-0000.params").unlink(missing_ok=True)
        makers[name](folder)
