"""What is on a laptop's screen after opening, unfolding, searching and switching."""

import re

import pytest
from onnx import helper
from page_models import decoder, wide_block
from playwright.sync_api import expect

from support import make_model, normal, parsed, value


@pytest.fixture(autouse=True)
def laptop(viewer):
    viewer.page.set_viewport_size({"width": 1366, "height": 768})


def test_a_decoder_opens_as_embedding_stack_and_head(viewer):
    viewer.open(decoder())
    ends = {"input_ids", "mask", "past_key_values.*", "present.*", "logits"}
    body = {"/model/embed_tokens/Gather", "/model/layers.*", "/lm_head/MatMul"}
    for _ in range(2):
        assert ends | body <= viewer.in_sight()
        expect(viewer.card("/model/layers.*")).to_contain_text("30 × layers.*")
        viewer.press("As run")

    viewer.press("As written")
    expect(viewer.card("/model/layers.*")).to_contain_text(f"{30 * 2 * 16 * 16 / 1000:.1f} k parameters")
    expect(viewer.label("past_key_values.0.key")).to_contain_text("60 × float32 [batch, past, 16]")
    expect(viewer.section("Inputs").get_by_role("button")).to_have_count(3)
    viewer.named(".card", "past_key_values.*").dblclick()
    expect(viewer.details.locator(".row")).to_have_count(60)
    viewer.find("present.17.value")
    expect(viewer.selected).to_have_attribute("data-name", "present.*")
    expect(viewer.details.locator("header")).to_contain_text("present.17.value")


def test_unfolding_a_stack_shows_its_layers_in_one_column(viewer):
    viewer.open(decoder()).card("/model/layers.*").dblclick()
    assert {"/model/layers.*", "/model/layers.0", "/model/layers.1"} <= viewer.in_sight()
    frame = viewer.page.locator(".frame.stack rect")
    assert float(frame.get_attribute("width")) < 600

    viewer.find("layers.21")
    viewer.keys("Enter")
    assert {"/model/layers.21", "/model/layers.21/key/MatMul"} <= viewer.in_sight()
    # Its part of the cache is still joined to the family, through the stack.
    viewer.find("layers.21/key/Concat")
    viewer.keys("ArrowUp", "ArrowDown")
    expect(viewer.selected).to_have_attribute("data-name", "/model/layers.21/key/Concat")
    viewer.open(decoder(layers=4)).show_all()


def test_blocks_that_differ_are_no_stack(viewer):
    nodes, weights = [], {}
    for i, (rows, columns) in enumerate([(4, 8), (8, 16), (16, 32), (32, 64)]):
        weights[f"w{i}"] = normal(rows, columns)
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"a{i}"], f"/stage{i}/MatMul"),
            helper.make_node("Relu", [f"a{i}"], [f"b{i}"], f"/stage{i}/Relu"),
            helper.make_node("Neg", [f"b{i}"], [f"x{i + 1}"], f"/stage{i}/Neg"),
        ]
    viewer.open(make_model(nodes, [value("x0", [1, 4])], ["x4"], weights)).press("Fold all")
    expect(viewer.page.locator(".card.folded .title")).to_have_text([f"stage{i}" for i in range(4)])


@pytest.mark.parametrize("first_key", ["0", "+"])
def test_unfolding_a_very_wide_block_keeps_its_title_and_first_cards_in_sight(viewer, first_key):
    viewer.open(wide_block()).keys(first_key)
    viewer.page.get_by_label("Search").fill("/wide")
    for _ in range(2):  # The second does not wait for the drawing.
        viewer.page.keyboard.press("Enter")
    assert {"/wide", "/wide/Exp_0", "/wide/Exp_1"} <= viewer.in_sight()
    assert float(viewer.page.locator(".frame.selected rect").get_attribute("width")) > 5000

    viewer.keys("Enter")
    assert "/wide" in viewer.in_sight()
    viewer.press("Unfold all")
    assert len(viewer.in_sight()) > 3


def test_a_result_never_lands_under_the_minimap(viewer):
    viewer.open(wide_block()).find("/wide/Add_30")
    card, minimap = viewer.card("/wide/Add_30").bounding_box(), viewer.page.locator(".minimap").bounding_box()
    viewer.page.mouse.move(300, 200)
    viewer.page.mouse.wheel(card["x"] - minimap["x"] + 5, card["y"] - minimap["y"] - 10)
    expect(viewer.card("/wide/Add_30")).to_be_in_viewport()
    viewer.page.wait_for_function(
        f"document.querySelector('.card.selected').getBoundingClientRect().x > {card['x'] + 50}"
    )
    assert "/wide/Add_30" not in viewer.in_sight()
    viewer.find("/wide/Add_30")
    assert "/wide/Add_30" in viewer.in_sight()


def test_search_goes_on_past_its_first_results(viewer):
    search = viewer.open(decoder()).page.get_by_label("Search")
    search.fill("layers /matmul")
    results = viewer.page.get_by_role("listbox")
    expect(results).to_contain_text("120 results")
    results.hover()
    viewer.page.mouse.wheel(0, 5000)
    expect(results.get_by_role("option").nth(60)).to_be_attached()
    for _ in range(12):
        search.press("PageDown")
    viewer.keys("Enter")
    expect(viewer.selected).to_have_attribute("data-name", "/model/layers.29/MatMul_1")


def test_zoom_folding_and_selection_survive_a_switch_of_mode_or_theme(viewer):
    viewer.open(decoder()).find("layers.7")
    viewer.keys("+")
    viewer.in_sight()
    before = viewer.selected.bounding_box()
    for button in ("As written", "As run", "Light or dark", "As written"):
        viewer.press(button)
        assert {"/model/layers.7", "/model/layers.8"} <= viewer.in_sight()
        expect(viewer.selected).to_have_attribute("data-name", "/model/layers.7")
        after = viewer.selected.bounding_box()
        assert (after["y"], after["height"]) == pytest.approx((before["y"], before["height"]), abs=1)

    # This one is fused into a step that is named after another.
    for name in ("/model/layers.7/Softmax", "h8"):
        viewer.find(name)
        viewer.press("As run")
        viewer.press("As written")
        expect(viewer.details.locator("header p")).to_have_text(name)
    viewer.page.reload()
    expect(viewer.page.locator("html")).to_have_class("dark")


def test_the_profile_and_the_panel_work_by_keyboard(viewer):
    page = viewer.open(decoder(layers=3), "--profile").page
    page.get_by_role("button", name="Share").focus()
    viewer.keys("Tab", "ArrowDown", "ArrowDown", "Enter")
    row = page.locator(".profile tbody tr").nth(2)
    expect(row).to_be_focused()
    expect(viewer.selected).to_have_attribute("data-name", row.locator("td").nth(1).inner_text())

    viewer.find("/lm_head/MatMul")
    viewer.details.focus()
    viewer.keys("ArrowDown", "ArrowDown", "Enter")
    expect(viewer.details.locator("header")).to_have_text("Weightshead")
    expect(viewer.details).to_be_focused()
    viewer.keys("ArrowDown", "Home")
    expect(viewer.details.locator("output")).to_have_text(re.compile(r"^-[\d.]+ to -[\d.]+: \d+$"))
    viewer.keys("End", "ArrowDown", "Enter", "Escape", "ArrowDown")
    expect(viewer.selected).to_have_attribute("data-name", "logits")


def test_only_what_is_known_in_advance_is_grey(viewer):
    nodes = "s = Shape(x)\n t = Transpose(x)\n y = Reshape(t, s)"
    for options in ([], ["--profile"]):
        viewer.open(parsed("(float[N, 3] x)", nodes), *options)
        colours = viewer.page.locator(".card:not(.end) .title").evaluate_all(
            "all => all.map(one => [one.textContent, getComputedStyle(one).fill.match(/\\d+/g).map(Number)])"
        )
        greys = [op for op, rgb in colours if max(rgb) - min(rgb) < 40 and min(rgb) > 70]
        assert greys == ["Shape"]


def test_long_operator_names_keep_their_end(viewer):
    op = "Very" * 12 + "LongLayerNormalization"
    long = helper.make_node(op, ["x"], ["y"], "n", domain="com.example")
    viewer.open(make_model([long], [value("x", [2])], [value("y", [2])]))
    expect(viewer.card("n").locator(".title")).to_have_text(re.compile("^….*LongLayerNormalization$"))
    line = viewer.section("Operators").locator(".tail")
    room, text = line.bounding_box(), line.locator("bdi").bounding_box()
    assert text["x"] < room["x"] and text["x"] + text["width"] <= room["x"] + room["width"] + 1
