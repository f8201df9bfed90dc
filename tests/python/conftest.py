from contextlib import ExitStack

import pytest

from browser import chromium, viewer  # noqa: F401
from serve_support import Server
from support import Cli


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def serve(tmp_path):
    """Starts `axil serve` with those arguments. Bytes among them are a model, which is served as "m"."""
    with ExitStack() as servers:

        def start(*arguments):
            if isinstance(arguments[0], bytes):
                (tmp_path / "m.onnx").write_bytes(arguments[0])
                arguments = ("m.onnx", *arguments[1:])
            return servers.enter_context(Server(tmp_path, *arguments)).ready()

        yield start
