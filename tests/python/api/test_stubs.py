import ast

import axil._axil as extension
from support import ROOT


def public(names):
    return {name for name in names if not name.startswith("_")}


def declared(body):
    return public(
        node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_") for node in body
    )


def test_the_stub_declares_what_the_extension_defines():
    stub = ast.parse((ROOT / "python/axil/_axil.pyi").read_text()).body
    assert declared(stub) == public(vars(extension))
    for node in stub:
        if isinstance(node, ast.ClassDef):
            assert declared(node.body) == public(vars(getattr(extension, node.name))), node.name
