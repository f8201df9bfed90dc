"""The page of `axil view`, in a browser."""

import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import onnx
from onnx import helper
from playwright.sync_api import expect

import axil
from support import SHAPES, make_model, stem, unsupported, value

node = helper.make_node


def tower(stages=4, blocks=6):
    """Scopes as PyTorch names them: /stageS/blockB/ holds a MatMul by 8x8 weights, a Relu and an Add."""
    nodes, weights, x = [], {}, "x"
    for scope in (f"/stage{s}/block{b}" for s in range(stages) for b in range(blocks)):
        weights[f"{scope}.w"] = np.eye(8, dtype=np.float32) * len(nodes)
        nodes += [
            node("MatMul", [x, f"{scope}.w"], [f"{scope}.a"], f"{scope}/MatMul"),
            node("Relu", [f"{scope}.a"], [f"{scope}.b"], f"{scope}/Relu"),
            node("Add", [f"{scope}.b", x], [x := f"{scope}.y"], f"{scope}/Add"),
        ]
    return make_model(nodes, [value("x", ["N", 8])], [x], weights)


def test_a_selected_node_tells_its_attributes_neighbours_and_weights(viewer):
    model = stem()
    weights = onnx.numpy_helper.to_array(onnx.load_from_string(model).graph.initializer[0])
    viewer.open(model).card("stem").click()
    expect(viewer.label("x")).to_have_text("float32 [N, 3, H, W] NCHW")
    expect(viewer.fact("strides")).to_have_text("[2, 2]")
    expect(viewer.fact("Parameters")).to_have_text("216")
    expect(viewer.fact("Range")).to_have_text(f"{weights.min():.4g} to {weights.max():.4g}")
    expect(viewer.fact("Mean")).to_have_text(f"{weights.mean():.4g}")
    expect(viewer.fact("Deviation")).to_have_text(f"{weights.std():.4g}")
    expect(viewer.section("w").locator("canvas")).to_be_visible()
    (statistics,) = [t["statistics"] for t in viewer.data["written"]["tensors"] if "statistics" in t]
    assert statistics["bins"] == np.histogram(weights, len(statistics["bins"]))[0].tolist()

    expect(viewer.section("Producers").get_by_role("button")).to_have_text(["xinput"])
    viewer.section("Consumers").get_by_role("button").click()
    expect(viewer.selected).to_have_attribute("data-name", "relu")


def test_typing_a_symbol_updates_shapes_and_costs_and_flags_constraints(viewer):
    viewer.open(stem())
    for symbol, size in {"N": 2, "H": 101, "W": 21}.items():
        viewer.set(symbol, size)
    elements = 2 * 8 * 50 * 10
    expect(viewer.label("features")).to_have_text("float32 [2, 8, 50, 10] NCHW")
    expect(viewer.total("FLOPs")).to_have_text(f"{elements * (2 * 27 + 1) / 1000:.0f} k")
    viewer.set("N", 20)

    alert = viewer.page.get_by_role("alert")
    expect(alert).to_be_empty()
    viewer.set("H", 1)
    expect(alert).to_contain_text('Conv "stem" needs')
    expect(viewer.card("stem")).to_have_class(re.compile("broken"))
    expect(viewer.total("FLOPs")).to_have_text("–")

    viewer.set("H", "-3")
    expect(viewer.page.locator("[aria-invalid=true]")).to_have_count(1)
    expect(viewer.label("x")).to_have_text("float32 [20, 3, H, 21] NCHW")
    expect(alert).to_be_empty()


def test_scopes_fold_into_blocks_with_totals(viewer):
    viewer.open(tower())
    block = viewer.card("/stage0/block1")
    expect(block).to_contain_text("3 nodes")
    expect(block).to_contain_text("64 parameters · 144 FLOPs")
    block.dblclick()
    expect(viewer.card("/stage0/block1/Relu")).to_be_visible()
    viewer.named(".header", "/stage0").click()
    expect(viewer.card("/stage0")).to_contain_text("384 parameters")
    expect(viewer.card("/stage0/block1/Relu")).to_have_count(0)

    viewer.press("Fold all")
    expect(viewer.page.locator(".card .title")).to_have_text(["x", "4 × stage*", re.compile("y$")])
    viewer.show_all()
    expect(viewer.page.locator(".card")).to_have_count(72 + 2)


def test_search_and_keys_move_through_the_graph(viewer):
    viewer.open(tower()).keys("/")
    viewer.page.keyboard.type("stage3/BLOCK5 matmul")
    expect(viewer.page.get_by_role("option")).to_have_count(1)
    viewer.keys("Enter")
    expect(viewer.card("/stage3/block5/MatMul")).to_be_in_viewport()
    viewer.keys("ArrowDown", "ArrowDown", "ArrowUp")
    expect(viewer.selected).to_have_attribute("data-name", "/stage3/block5/Relu")
    viewer.keys("Backspace")
    expect(viewer.selected).to_have_attribute("data-name", "/stage3/block5")

    viewer.find("/stage1/block0.w")
    expect(viewer.fact("Range")).to_have_text("0 to 18")
    viewer.page.get_by_label("Search").fill("no such thing")
    expect(viewer.page.get_by_role("listbox")).to_have_text("Nothing found")


def test_the_drawing_pans_zooms_and_exports_in_both_themes(viewer):
    page = viewer.open(tower()).page
    first = viewer.card("/stage0/block0")
    before = first.bounding_box()
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(160, 330, steps=3)
    page.mouse.up()
    viewer.keys("+")
    page.evaluate("new Promise(requestAnimationFrame)")
    after = first.bounding_box()
    assert after["x"] > before["x"] and abs(after["width"] / before["width"] - 1.25) < 0.02
    minimap = page.locator(".minimap")
    minimap.click(position={"x": 10, "y": minimap.bounding_box()["height"] - 10})
    expect(viewer.card("/stage3/block5")).to_be_in_viewport()

    backgrounds = []
    for _ in range(2):
        with page.expect_download() as download:
            viewer.press("Export as SVG")
        text = download.value.path().read_text("utf-8")
        picture = ElementTree.fromstring(text)
        assert download.value.suggested_filename == "model.svg" and "var(" not in text
        assert sum("card" in g.get("class", "").split() for g in picture.iter()) == 24 + 2
        backgrounds.append(int(picture.find("{*}rect").get("fill")[1:3], 16))
        viewer.press("Light or dark")
    assert backgrounds[0] > 200 and backgrounds[1] < 50


def test_the_graph_as_run_shows_fusions_and_times(viewer):
    viewer.open(SHAPES / "model.onnx", "--profile").card("relu2").click()
    expect(viewer.section("Fused with")).to_contain_text("conv2")
    viewer.press("As run")
    expect(viewer.selected).to_contain_text("Conv + Relu")
    expect(viewer.section("Stands for").locator("bdi")).to_have_text(["conv2", "relu2"])

    times = [sum(n.get("seconds", 0) for n in viewer.data[mode]["nodes"]) for mode in ("written", "run")]
    assert times[0] > 0 and np.isclose(*times)
    tints = viewer.page.locator(".card.timed .tint").evaluate_all(
        "all => all.map(one => one.getAttribute('fill-opacity'))"
    )
    assert len(set(tints)) > 2

    table = viewer.page.locator(".profile table")
    shares = [float(text.strip("%")) for text in table.locator(".share").all_inner_texts()]
    assert shares == sorted(shares, reverse=True) and 99 < sum(shares) < 101
    table.get_by_role("button", name="Step").click()
    assert table.locator("td:first-child").all_inner_texts() == [str(i + 1) for i in range(len(shares))]
    viewer.press("As written")
    table.get_by_role("row").filter(has_text="conv3").first.click()
    expect(viewer.selected).to_have_attribute("data-name", "conv3")


def test_steps_are_explained_and_keep_their_layouts(viewer):
    viewer.open(stem()).press("As run")
    expect(viewer.page.locator(".label", has_text="[N, H, W, 3]")).to_contain_text("NHWC")

    ops = ["Neg", "Exp", "Sqrt", "Exp", "Tanh"]
    nodes = [node(op, [f"t{i}"], [f"t{i + 1}"], f"n{i}") for i, op in enumerate(ops)]
    viewer.open(make_model(nodes, [value("t0", [64])], ["t5"])).press("As run")
    viewer.page.locator(".card", has_text="= Neg + 2 Exp + Sqrt + Tanh").click()
    expect(viewer.details).to_contain_text("one pass over memory")


def test_helpers_do_not_crowd_out_the_scopes(viewer):
    model = onnx.load_from_string(tower(blocks=8))
    graph = model.graph
    # As in quantized files, nodes with no scope prepare all the weights first.
    helpers = [node("Neg", [w.name + "0"], [w.name], f"weight{i}") for i, w in enumerate(graph.initializer)]
    for weight in graph.initializer:
        weight.name += "0"
    helpers += [node("Neg", [f"m{i}"], [f"m{i + 1}" if i < 24 else "x"], f"mask{i}") for i in range(25)]
    graph.input[0].name = "m0"
    for one in reversed(helpers):
        graph.node.insert(0, one)
    viewer.open(model.SerializeToString())
    expect(viewer.card("Other nodes")).to_contain_text("25 Neg")
    expect(viewer.card("/stage0/block0")).to_contain_text("4 nodes")
    viewer.find("mask7")
    expect(viewer.card("mask7")).to_be_in_viewport()


def test_subgraphs_are_blocks(viewer):
    def graph(nodes, inputs, outputs):
        return helper.make_graph(nodes, "inner", inputs, [onnx.ValueInfoProto(name=n) for n in outputs])

    # Both branches name their result "r".
    branches = {
        "then_branch": graph([node("Concat", ["x", "x"], ["r"], "twice", axis=0)], [], ["r"]),
        "else_branch": graph([node("Neg", ["x"], ["r"], "minus")], [], ["r"]),
    }
    state = [value("i", [], "int64"), value("go", [], "bool"), value("v", [3])]
    body = graph([node("Mul", ["v", "x"], ["next"], "scale")], state, ["go", "next"])
    nodes = [node("If", ["c"], ["y"], "choice", **branches), node("Loop", ["n", "", "x"], ["z"], body=body)]
    viewer.open(
        make_model(nodes, [value("x", [3]), value("c", [], "bool"), value("n", [], "int64")], ["y", "z"])
    )
    viewer.show_all()
    assert sorted(viewer.label("r").all_text_contents()) == ["float32 [3]", "float32 [6]"]
    viewer.press("Fold all")
    expect(viewer.card("body")).to_contain_text("3 FLOPs")
    viewer.press("As run")
    viewer.show_all()
    expect(viewer.card("scale")).to_be_visible()


def test_a_model_that_cannot_run_has_its_nodes_marked(viewer):
    viewer.open(unsupported(), "--profile")
    assert "no times" in viewer.notes
    expect(viewer.page.locator(".card.problem .title")).to_have_text(["Frobnicate", "Twiddle"])
    expect(viewer.page.get_by_role("button", name="As run")).to_have_count(0)

    viewer.open(stem(shape=(1, 4, 8, 8)))
    expect(viewer.page.locator(".card.problem")).to_have_attribute("data-name", "stem")
    expect(viewer.section("Cannot run")).to_contain_text("needs 3 channels")
    expect(viewer.card("stem")).to_contain_text("8×3×3×3")


def test_a_long_graph_without_scopes_is_cut_into_parts(viewer):
    rng = np.random.default_rng(0)
    nodes = [
        node("Add", [f"t{i}", f"t{rng.integers(i + 1)}"], [f"t{i + 1}"], f"Add_{i}") for i in range(3000)
    ]
    viewer.open(make_model(nodes, [value("t0", [2])], ["t3000"]))
    expect(viewer.total("Nodes")).to_have_text("3,000")
    viewer.find("Add_2718")
    expect(viewer.card("Add_2718")).to_be_in_viewport()
    assert viewer.page.locator(".card").count() < 200


def test_text_from_a_model_stays_text(viewer):
    nasty = "</script><!--<img src=x onerror=alert(1)>\"'`${1}{{data}}$&\\"
    names = [nasty, "שלום 1 مرحبا", "a\u202egnp.exe\x01", "__proto__"]
    nodes = [
        node("Relu", [source], [name], name, doc_string=nasty)
        for source, name in zip(["in" + nasty, *names], names, strict=False)
    ]
    model = onnx.load_from_string(make_model(nodes, [value("in" + nasty, [nasty])], [names[-1]]))
    model.doc_string = nasty
    helper.set_model_props(model, {nasty: "bad bytes: @@"})
    viewer.open(viewer.cli.write('<b>"&amp;.onnx', model.SerializeToString().replace(b"@@", b"\xff\xfe")))

    assert viewer.page.title() == '<b>"&amp;.onnx – Axil'
    expect(viewer.section("File").locator("dd")).to_have_text([nasty, "bad bytes: \ufffd\ufffd"])
    viewer.set(nasty, 7)
    expect(viewer.label("__proto__")).to_have_text("float32 [7]")
    for name, shown in zip(names, [nasty, names[1], "a\\u202egnp.exe\\u0001", names[3]], strict=True):
        viewer.find(name)
        assert viewer.details.locator("header p").text_content() == shown
        assert viewer.details.locator(".note").first.text_content() == nasty
    expect(viewer.page.locator("img, b")).to_have_count(0)
    with viewer.page.expect_download() as download:
        viewer.press("Export as SVG")
    assert nasty in ElementTree.parse(download.value.path()).getroot().itertext()


def test_a_notebook_shows_the_page(viewer, tmp_path):
    cell = axil.read(stem()).view(profile=True, inputs={"x": np.zeros((2, 3, 9, 9), np.float32)})
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell._repr_html_()}', "utf-8")
    viewer.load(tmp_path / "notebook.html", framed=True).card("stem").click()
    expect(viewer.fact("strides")).to_have_text("[2, 2]")
    expect(viewer.root.locator(".profile summary")).to_contain_text("N = 2, H = 9, W = 9")
