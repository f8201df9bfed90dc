"""Opening the page of `axil view` in headless Chromium, and using it as a person would."""

import itertools
import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

_READABLE = """titles => titles.filter(title => {
  const { left, right, top, bottom, height } = title.getBoundingClientRect();
  const isOnTop = x => document.elementFromPoint(x, (top + bottom) / 2)?.parentNode === title.parentNode;
  return title.textContent && height >= 10 && isOnTop(left + 1) && isOnTop(right - 1);
}).map(title => title.parentNode.dataset.name)"""


class Viewer:
    def __init__(self, context, cli):
        self.cli = cli
        self.page = context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        context.on("request", self._note_request)
        self.root = self.page

    def _note_request(self, request):
        if request.url != self.path.as_uri() and not request.url.startswith(("blob:", "data:", "about:")):
            self.faults.append(f"request for {request.url}")

    def open(self, model, *options):
        """`model` is a path, or the bytes of an ONNX file."""
        name = self.cli.write("model.onnx", model) if isinstance(model, bytes) else model
        self.notes = self.cli("view", name, "-o", "page.html", *options).stderr
        return self.load(self.cli.folder / "page.html")

    def load(self, path, framed=False):
        self.path = path
        self.page.goto(path.as_uri())
        self.root = self.page.frame_locator("iframe") if framed else self.page
        return self.settle()

    def settle(self):
        expect(self.root.locator(".canvas")).to_have_attribute("aria-busy", "false")
        return self

    @property
    def data(self):
        return json.loads(re.search(r'application/json">(.*?)</script>', self.path.read_text("utf-8"))[1])

    def named(self, kind, name):
        return self.root.locator(f"{kind}[data-name={json.dumps(name, ensure_ascii=False)}]")

    def card(self, name):
        """An operator or a folded block."""
        return self.named(".card:not(.end)", name)

    def label(self, name):
        return self.named(".label", name).locator("text")

    @property
    def selected(self):
        return self.root.locator(".card.selected")

    @property
    def details(self):
        return self.root.locator(".details")

    def section(self, title):
        return self.details.locator("section", has=self.page.get_by_role("heading", name=title, exact=True))

    def fact(self, name):
        return self.details.locator(f"dt:has(bdi:text-is({json.dumps(name)})) + dd").first

    def total(self, name):
        return self.root.locator(".tiles").get_by_label(name)

    def press(self, button):
        self.root.get_by_role("button", name=re.compile(f"^{button}")).first.click()
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def find(self, query):
        self.root.get_by_label("Search").fill(query)
        self.keys("Enter")

    def set(self, symbol, value):
        self.root.locator(".symbols").get_by_label(symbol, exact=True).fill(str(value))
        self.settle()

    def in_sight(self):
        """The names of the cards and open blocks whose titles can be read, with nothing over them."""
        self.settle().page.evaluate("new Promise(requestAnimationFrame)")
        return set(self.root.locator(".card .title, .header .title").evaluate_all(_READABLE))

    def show_all(self):
        """Also checks that no card or label covers another."""
        self.press("Unfold all")
        self.press("Fit to the window")
        self.page.evaluate("new Promise(requestAnimationFrame)")
        boxes = self.root.locator(".card .face, .label rect").evaluate_all(
            "all => all.map(one => one.parentNode.transform.baseVal[0].matrix)"
            ".map((at, i) => [at.e, at.f, at.e + all[i].width.baseVal.value,"
            " at.f + all[i].height.baseVal.value])"
        )
        for a, b in itertools.combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium, which `scripts/setup test` installs"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def viewer(chromium, cli):
    """Fails the test if the page logs an error or asks for anything but itself."""
    context = chromium.new_context(viewport={"width": 1440, "height": 900}, offline=True)
    viewer = Viewer(context, cli)
    yield viewer
    context.close()
    assert viewer.faults == []
