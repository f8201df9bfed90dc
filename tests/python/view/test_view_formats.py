"""The page for the formats other than ONNX, and for UI logs."""

import json

import numpy as np
from playwright.sync_api import expect

from mxnet_support import dense, save_model, symbol
from nd4j_support import recorded, unzipped, zipped


def mxnet_classifier(folder):
    graph = symbol(
        (
            "Convolution",
            "conv",
            ["data", "conv_weight"],
            {"kernel": (3, 3), "num_filter": 4, "no_bias": True},
        ),
        ("Activation", "first", ["conv"], {"act_type": "relu"}),
        ("Pooling", "second", ["first"], {"kernel": (1, 1), "global_pool": True}),
        dense(source="second"),
        ("SoftmaxOutput", "softmax", ["fc", "softmax_label"]),
    )
    shapes = {"conv_weight": (4, 3, 3, 3), "fc_weight": (2, 4), "fc_bias": (2,)}
    weights = {name: np.arange(np.prod(shape), dtype="f").reshape(shape) for name, shape in shapes.items()}
    # Gluon gives many nodes this name.
    return save_model(folder / "net", graph.replace(b"first", b"fwd").replace(b"second", b"fwd"), weights)


def test_an_mxnet_model_is_shown_in_its_own_terms(viewer, tmp_path):
    viewer.open(mxnet_classifier(tmp_path)).find("conv")
    expect(viewer.fact("num_filter")).to_have_text("4")
    expect(viewer.fact("Range")).to_have_text("0 to 107")
    expect(viewer.card("fwd").locator(".title")).to_have_text(["Activation", "Pooling"])
    for name, size in {"N": 2, "H": 10, "W": 7}.items():
        viewer.set(name, size)
    expect(viewer.label("fwd_output")).to_have_text("float32 [2, 4, 8, 5] NCHW")
    expect(viewer.label("fwd_output#4")).to_have_text("float32 [2, 4, 1, 1] NCHW")
    viewer.press("As run")
    expect(viewer.page.locator(".card", has_text="Convolution + Activation")).to_have_count(1)


def test_an_mxnet_model_that_cannot_run_is_drawn(viewer, tmp_path):
    model = mxnet_classifier(tmp_path)
    viewer.open(model, "--shape", "data=1,5,8,8")
    expect(viewer.page.locator(".card.problem")).to_have_attribute("data-name", "conv")

    (tmp_path / "net-0000.params").unlink()
    viewer.open(model, "--shape", "data=1,3,8,8")
    expect(viewer.section("Cannot run")).to_contain_text("no .params file")
    expect(viewer.card("conv")).to_contain_text("4×3×3×3")


def test_a_samediff_loop_folds_and_runs_as_a_body(viewer):
    viewer.open(viewer.cli.write("loop.fb", recorded("samediff/loop_4/model"))).show_all()
    viewer.set("N", 5)
    expect(viewer.label("while/exit_1")).to_contain_text("float32 [5, 3]")
    expect(viewer.card("while/enter_1")).to_contain_text('Frame: "while"')
    entries = [node for node in viewer.data["written"]["nodes"] if node["op"] == "enter"]
    expect(viewer.page.locator(".card .title", has_text="enter")).to_have_count(len(entries))
    viewer.named(".header", "while/body").click()
    expect(viewer.card("while/body")).to_contain_text("FLOPs")
    viewer.press("As run")
    viewer.show_all()
    expect(viewer.named(".header", "body")).to_be_visible()
    # The test before the first turn goes by the condition's name, like the one in the body.
    expect(viewer.card("while/cond/less")).to_have_count(2)


def test_a_dl4j_model_is_shown_in_its_own_terms(viewer):
    viewer.open(viewer.cli.write("model.zip", recorded("dl4j/branching/model"))).find("OutputLayer")
    expect(viewer.fact("activationFn")).to_have_text("ActivationSoftmax")
    expect(viewer.fact("iupdater")).to_have_text("Sgd(learningRate: 0.001)")
    expect(viewer.fact("Parameters")).to_have_text("22")
    expect(viewer.section("out_W").locator("canvas")).to_be_visible()
    viewer.set("N", 7)
    viewer.show_all()
    expect(viewer.label("merge")).to_contain_text("float32 [7, 10]")

    entries = unzipped(recorded("dl4j/branching/model"))
    configuration = json.loads(entries["configuration.json"])
    configuration["vertices"]["deep1"]["layerConf"]["layer"]["nin"] = 3
    entries["configuration.json"] = json.dumps(configuration)
    viewer.open(viewer.cli.write("faulty.zip", zipped(entries))).show_all()
    expect(viewer.page.locator(".card.problem")).to_have_attribute("data-name", "deep1")


def test_a_curve_of_a_log_can_be_read(viewer):
    lines = [line.split("\t") for line in recorded("training/log.txt").decode().splitlines()]
    ratios = [float(line[3]) for line in lines if line[:2] == ["scalar", "logUpdateRatio/weights"]]
    viewer.open(viewer.cli.write("training.log", recorded("training/log"))).press("Training")
    figure = viewer.named("figure", "logUpdateRatio/weights")
    expect(figure.locator("output")).to_have_text(f"{ratios[4]:.4g} at iteration 4")
    figure.locator(".u-over").hover()
    expect(figure.locator("output")).to_have_text(f"{ratios[2]:.4g} at iteration 2")
    [rates] = [curve for curve in viewer.data["curves"] if curve["name"] == "learningRate"]
    assert rates["values"] == [0.5, 0.25, 0.125, 0.0625, 0.03125]


def test_a_log_shows_labels_control_dependencies_and_histograms(viewer):
    viewer.open(viewer.cli.write("loop.log", recorded("logs/log"))).show_all()
    expect(viewer.card("doubling/enter").locator(".extra")).to_have_text('Frame: "doubling"')
    expect(viewer.page.locator(".edge.control .shaft")).not_to_have_css("stroke-dasharray", "none")

    viewer.press("Training")
    figure = viewer.named("figure", "spread")
    area = figure.locator(".u-over")
    # Bins differ in width: at 20, the pointer is in the last one but nearer to the middle of another.
    area.hover(position={"x": 0.2 * area.bounding_box()["width"], "y": 20})
    expect(figure.locator("output")).to_have_text("10 to 100: 7")
    figure.get_by_role("slider").fill("1")
    expect(figure).to_contain_text("Iteration 2")
    area.hover(position={"x": 5, "y": 20})
    expect(figure.locator("output")).to_have_text("-1 to 1: 4")
