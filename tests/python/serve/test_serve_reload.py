"""Files that change under the server."""

import numpy as np
import onnx

import axil
import mxnet_support
from serve_support import eventually, scaler
from support import parsed

ONE = np.float32([1])
FAILURES = 'reload_errors_total{model="m"}'


def await_answer(server, old, new, **inputs):
    """Every answer until then must be the old model's."""

    def is_new():
        data = server.infer(**inputs).data
        assert data in (old, new)
        return data == new

    eventually(is_new)


def save_with_side_file(folder, factor):
    folder.mkdir(exist_ok=True)
    model = onnx.load_from_string(scaler(factor))
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)


def test_a_bad_file_leaves_the_old_model_and_a_good_one_replaces_it(serve, tmp_path):
    server = serve(scaler(2))
    with (tmp_path / "m.onnx").open("wb", buffering=0) as file:
        file.write(scaler(3)[:40])
        server.await_log("the old one goes on serving: .*m.onnx")
        assert server.infer(x=ONE).data == [2]
        assert server.get("/v2/health/ready").status == 200
        file.write(scaler(3)[40:])
    await_answer(server, [2], [3], x=ONE)
    assert server.metric(FAILURES) == 1
    assert server.get("/v2/models/m/versions/1/ready").status == 200


def test_a_model_that_cannot_run_does_not_replace_one_that_can(serve, tmp_path):
    server = serve(scaler(2))
    failing = parsed("(float[N] x)", "y = Gather(x, far)", {"far": np.int64([10**6])})
    (tmp_path / "m.onnx").write_bytes(failing)
    server.await_log("the old one goes on serving")
    assert server.infer(x=ONE).data == [2]


def test_links_may_be_swapped_as_kubernetes_does(serve, tmp_path):
    save_with_side_file(tmp_path / "..first", 2)
    save_with_side_file(tmp_path / "..second", 3)
    (tmp_path / "..data").symlink_to("..first")
    for name in ("m.onnx", "weights"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    server = serve("m.onnx")
    (tmp_path / "..next").symlink_to("..second")
    (tmp_path / "..next").replace(tmp_path / "..data")
    await_answer(server, [2], [3], x=ONE)


def test_a_side_file_may_come_late_and_change_alone(serve, tmp_path):
    server = serve(scaler(2))
    save_with_side_file(tmp_path / "new", 3)
    (tmp_path / "new/m.onnx").replace(tmp_path / "m.onnx")
    server.await_log("the old one goes on serving: .*weights")
    (tmp_path / "new/weights").replace(tmp_path / "weights")
    await_answer(server, [2], [3], x=ONE)
    (tmp_path / "weights").write_bytes(np.float32(4).tobytes())
    await_answer(server, [3], [4], x=ONE)


def test_a_folder_of_mxnet_is_served_and_follows_its_weights(serve, tmp_path):
    def save_weights(bias):
        weights = {"arg:fc_weight": np.ones((2, 3), "f"), "arg:fc_bias": np.full(2, bias, "f")}
        axil.nd.save(tmp_path / "m-v1.1/net-0000.params", weights)

    (tmp_path / "m-v1.1").mkdir()
    (tmp_path / "m-v1.1/net-symbol.json").write_bytes(mxnet_support.symbol(mxnet_support.dense()))
    save_weights(0)
    server = serve("m=m-v1.1", "m-v1.1/")
    assert server.get("/v2/models").json() == {"models": ["m", "m-v1.1"]}
    save_weights(1)
    await_answer(server, [6, 6], [7, 7], data=np.float32([[1, 2, 3]]))
