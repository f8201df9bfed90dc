"""The page describes steps by name, so its list must follow the sources."""

import re

from support import ROOT


def names_in(folder):
    sources = (path.read_text() for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc"))
    return {name for source in sources for name in re.findall(r'string_view kName = "(\w+)"', source)}


def test_the_page_describes_every_lowered_step_and_none_that_is_gone():
    described = set(re.findall(r'\[\s*"([A-Z]\w+)",', (ROOT / "viewer/src/model/steps.ts").read_text()))
    assert described - names_in("src/ops") == names_in("src/cpu")
