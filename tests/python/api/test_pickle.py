import multiprocessing
import os
import pickle
import shutil
import weakref
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import numpy as np
import onnx
import pytest

import axil
from mxnet_support import dense, save_model, symbol
from support import assert_close, reference, stem

X = np.random.default_rng(0).standard_normal((2, 3, 7, 7), np.float32)


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def test_options_survive_any_number_of_trips():
    options = {"shapes": {"x": ("B", 3, None, 7)}, "layouts": {"x": "NCTW"}, "outputs": iter(["features"])}
    model = axil.load(bytearray(stem()), threads=3, memory_limit=100_000, **options)
    copy = again(again(model))
    assert (repr(copy), copy.threads, copy.inputs[0].layout) == (repr(model), 3, "NCTW")
    assert_close(np.maximum(copy.run({"x": X})["features"], 0), reference(stem(), {"x": X})[0])
    with pytest.raises(axil.Error, match="limit"):
        copy.run({"x": np.zeros((1000, 3, 7, 7), np.float32)})


def test_external_data_behind_links_travels_after_the_files_are_gone(tmp_path, monkeypatch):
    """The files lie as in a Hugging Face cache."""
    for folder in "blobs", "snapshot":
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "snapshot")
    onnx.save(
        onnx.load_from_string(stem()), "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    for i, name in enumerate(["m.onnx", "w"]):
        os.rename(name, f"../blobs/{i}")
        os.symlink(f"../blobs/{i}", name)
    graph = axil.read("m.onnx")
    monkeypatch.undo()
    shutil.rmtree(tmp_path)
    for model in again(graph).compile(), again(again(graph.compile())):
        assert_close(model.run({"x": X})["y"], reference(stem(), {"x": X})[0])


@pytest.mark.parametrize("source", ["net", "net-symbol.json", "net-0003.params", ".", "apart", "bytes"])
def test_mxnet_models_however_they_are_named(tmp_path, source):
    (tmp_path / "model").mkdir()
    weights = {"fc_weight": np.float32([[1, 2], [3, 4]]), "fc_bias": np.float32([10, 20])}
    path = save_model(tmp_path / "model/net", symbol(dense()), weights, epoch=3)
    (tmp_path / "model/synset.txt").write_text("cat\ndog\n")
    apart = (
        (tmp_path / "model/net-0003.params").rename(tmp_path / "w") if source in ("apart", "bytes") else None
    )
    given = {"apart": path, "bytes": path.read_bytes()}.get(source, tmp_path / "model" / source)
    graph = axil.read(given, apart, again([axil.DataDesc("data", ("N", 2), "float64", "NC")]))
    pickled = pickle.dumps(graph)
    shutil.rmtree(tmp_path)
    copy = pickle.loads(pickled)
    assert copy.labels == ([] if source == "bytes" else ["cat", "dog"])
    assert copy.compile().run({"data": np.float64([[1, 1]])})["fc_output"].tolist() == [[13, 27]]


def test_a_file_that_was_overwritten_is_refused(tmp_path):
    (tmp_path / "m.onnx").write_bytes(stem())
    model = axil.load(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(stem()[::-1] + b"!")
    with pytest.raises(axil.Error, match="has changed"):
        pickle.dumps(model)


def test_another_process_gives_the_same_bits():
    model = axil.load(stem())
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for result in pool.submit(model.run, {"x": X}), pool.submit(methodcaller("run", {"x": X}), model):
            np.testing.assert_array_equal(result.result()["y"], model.run({"x": X})["y"])


def count_tasks(model):
    model.tasks = getattr(model, "tasks", 0) + 1
    return model.threads, model.tasks


def test_a_worker_compiles_each_model_once():
    one, two = axil.load(stem(), threads=1), axil.load(stem(), threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(count_tasks, [one, two, one, two])) == [(1, 1), (2, 1), (1, 2), (2, 2)]


def test_only_the_latest_unpickled_models_are_kept():
    first = weakref.ref(again(axil.load(stem(), sizes={"N": 100})))
    assert first() is not None
    for size in range(101, 109):
        again(axil.load(stem(), sizes={"N": size}))
    assert first() is None


def test_sizes_and_metadata_survive():
    source = onnx.load_from_string(stem())
    texts = {"character": "a\nß\n字", "empty": ""}
    onnx.helper.set_model_props(source, texts)
    graph = axil.read(source.SerializeToString(), sizes={"N": 2, "H": 9})
    for copy in graph, again(graph), again(graph.compile()):
        assert copy.outputs[0].shape[:3] == (2, 8, 4)
        assert copy.metadata == texts
    assert axil.read(stem()).metadata == {}
