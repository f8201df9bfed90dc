"""Curves and histograms as long and as varied as those of real training."""

import numpy as np
import pytest
from page_models import training_log
from playwright.sync_api import expect

RANDOM = np.random.default_rng(0)
LOSS = (3 * np.exp(-np.arange(9000) / 2000) + 0.2 * RANDOM.random(9000)).round(3)
CHANGE = np.sin(np.arange(300) / 10).round(3)
WEIGHTS = {i: np.histogram(RANDOM.normal(0, 0.1 + i / 9000, 5000), 30) for i in range(0, 9000, 1000)}


@pytest.fixture(scope="module")
def log():
    return training_log({"loss": LOSS, "change": CHANGE, "log ratio": -1 - CHANGE**2}, {"weights": WEIGHTS})


@pytest.fixture
def training(viewer, log):
    viewer.open(viewer.cli.write("training.log", log)).press("Training")
    expect(viewer.named("figure", "loss").locator("canvas")).to_be_visible()
    return viewer


def iteration_at(figure, share):
    """Points at a share of the chart's width, and checks what it says there."""
    area = figure.locator(".u-over")
    area.hover(position={"x": share * area.bounding_box()["width"], "y": 40})
    loss, iteration = figure.locator("output").inner_text().replace(",", "").split(" at iteration ")
    assert float(loss) == LOSS[int(iteration)]
    return int(iteration)


def test_a_zoomed_curve_gives_each_iteration_and_keeps_its_zoom(training):
    figure, mouse = training.named("figure", "loss"), training.page.mouse
    area = figure.locator(".u-over").bounding_box()
    for _ in range(2):
        mouse.move(area["x"] + 0.5 * area["width"], area["y"] + 50)
        mouse.down()
        mouse.move(area["x"] + 0.53 * area["width"], area["y"] + 50, steps=2)
        mouse.up()
    seen = sorted({iteration_at(figure, share) for share in np.linspace(0.1, 0.9, 12)})
    assert len(seen) > 5 and seen == list(range(seen[0], seen[-1] + 1)) and 4500 < seen[0] < 4800

    slider = training.named("figure", "weights").get_by_role("slider")
    slider.fill("3")
    for button in ("Logarithmic", "Light or dark", "Graph", "Training", "Linear"):
        training.press(button)
    assert (iteration_at(figure, 0.1), iteration_at(figure, 0.9)) == (seen[0], seen[-1])
    expect(training.named("figure", "weights")).to_contain_text("Iteration 3,000")

    figure.locator(".u-over").dblclick()
    assert iteration_at(figure, 0.1) < 1000


def test_a_logarithmic_scale_says_what_it_cannot_show(training):
    expect(training.page.locator(".training .note")).to_have_count(0)
    training.press("Logarithmic")
    expect(training.named("figure", "change")).to_contain_text(
        f"{(CHANGE <= 0).sum()} values of zero or less"
    )
    expect(training.named("figure", "log ratio")).to_contain_text("stays linear")
    expect(training.named("figure", "loss").locator(".note")).to_have_count(0)


def test_curves_and_histograms_work_by_keyboard(training):
    figure = training.named("figure", "loss")
    training.page.get_by_role("button", name="Logarithmic").focus()
    training.keys("Tab", "Home", "ArrowRight", "ArrowRight")
    expect(figure.locator("output")).to_have_text(f"{LOSS[2]:g} at iteration 2")
    training.keys(*"+" * 8)
    assert iteration_at(figure, 0.9) < 40
    training.keys("0")
    assert iteration_at(figure, 0.8) > 7000

    figure = training.named("figure", "weights")
    figure.get_by_role("slider").press("ArrowLeft")
    training.keys("Shift+Tab", "Home", *["ArrowRight"] * 15)
    counts, edges = WEIGHTS[7000]
    expect(figure.locator("output")).to_have_text(f"{edges[15]:.4g} to {edges[16]:.4g}: {counts[15]}")
