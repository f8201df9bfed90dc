"""A pickle holds a model's own files and options, so it loads on any machine and gives the same results."""

import copyreg
import hashlib
import io
import os
import pickle
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from ._axil import Graph, Layout, Model, read

# A pool's worker drops each task's model before the next arrives, so the latest are kept: by digest, each
# with the size of its files, and the newest last. That one stays whatever its size.
MOST_KEPT_MODELS = 8
MOST_KEPT_BYTES = 2**30
kept_models: dict[bytes, tuple[Model, int]] = {}


class Parcel(NamedTuple):
    """All that it takes to read a graph again. Paths are relative."""

    source: bytes | str
    weights: str | None
    options: dict[str, Any]
    files: dict[str, bytes]

    def size(self) -> int:
        return len(self.source) + sum(map(len, self.files.values()))


class Origin(NamedTuple):
    """How a graph was read. Paths are absolute, and the files are held open, so they may be deleted."""

    source: bytes | str
    weights: str | None
    options: dict[str, Any]
    files: dict[str, Callable[[], bytes]]

    def with_options(self, **options: Any) -> "Origin":
        return self._replace(options=self.options | options)

    def pack(self) -> Parcel:
        source = self.source if isinstance(self.source, bytes) else self._place(self.source)
        files = {self._place(path): content() for path, content in self.files.items()}
        return Parcel(source, self.weights and self._place(self.weights), self.options, files)

    def _place(self, path: str) -> str:
        """Files find each other by name, so those around the model keep their places."""
        if isinstance(self.source, str) and Path(path).is_relative_to(Path(self.source).parent):
            return os.path.join("model", os.path.relpath(path, Path(self.source).parent))
        return os.path.join("apart", Path(path).name)


def without_preprocessor(content: bytes) -> bytes:
    """A DL4J model without its preprocessor.bin. Any other file is returned as it is."""
    if not content.startswith(b"PK\3\4"):
        return content
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(result, "w") as copy:
        kept = [name for name in archive.namelist() if Path(name).name.lower() != "preprocessor.bin"]
        if kept == archive.namelist():
            return content
        for name in kept:
            copy.writestr(name, archive.read(name))
    return result.getvalue()


def upgraded(parcel: Parcel) -> Parcel:
    """A model pickled before `normalizer` existed ran without its preprocessor.bin, and still does."""
    if "normalizer" in parcel.options:
        return parcel
    source = without_preprocessor(parcel.source) if isinstance(parcel.source, bytes) else parcel.source
    files = {name: without_preprocessor(content) for name, content in parcel.files.items()}
    return parcel._replace(source=source, files=files)


def read_parcel(parcel: Parcel) -> Graph:
    parcel = upgraded(parcel)
    with tempfile.TemporaryDirectory(prefix="axil-") as folder:
        for name, content in parcel.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        source = parcel.source if isinstance(parcel.source, bytes) else Path(folder, parcel.source)
        return read(source, Path(folder, parcel.weights) if parcel.weights else None, **parcel.options)


def load_parcel(parcel: Parcel, options: dict[str, Any]) -> Model:
    return read_parcel(parcel).compile(**options)


def load_once(digest: bytes, parcel: Parcel, options: dict[str, Any]) -> Model:
    """As load_parcel, unless this process has lately loaded the same."""
    kept = kept_models.pop(digest, None)
    model = load_parcel(parcel, options) if kept is None else kept[0]
    kept_models[digest] = model, parcel.size()
    total = 0
    for age, (key, (_, size)) in enumerate(reversed(kept_models.copy().items())):
        total += size
        if age >= MOST_KEPT_MODELS or (age > 0 and total > MOST_KEPT_BYTES):
            kept_models.pop(key, None)
    return model


def digest_of(thing: object) -> bytes:
    digest = hashlib.sha256()
    pickle.dump(thing, SimpleNamespace(write=digest.update))
    return digest.digest()


def graph_of(model: Model, **options: Any) -> Graph:
    """A model keeps no graph, so this reads it again from the files as they were, with any new options."""
    return read_parcel(vars(model)["_origin"].with_options(**options).pack())


def reduce_graph(graph: Graph) -> tuple[Callable[..., Graph], tuple[Parcel]]:
    return read_parcel, (vars(graph)["_origin"].pack(),)


def reduce_model(model: Model) -> tuple[Callable[..., Model], tuple[bytes, Parcel, dict[str, Any]]]:
    state = vars(model)
    recipe = state["_origin"].pack(), state["_options"]
    if "_digest" not in state:
        state["_digest"] = digest_of(recipe)
    return load_once, (state["_digest"], *recipe)


def reduce_method(method: Any) -> tuple[Callable[..., Any], tuple[object, str]]:
    return getattr, (method.__self__, method.__name__)


# So that `pool.map(model.run, batches)` works. The type of bound methods is this extension's own.
copyreg.pickle(type(Layout().axis), reduce_method)
