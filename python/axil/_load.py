import time
from collections.abc import Iterable, Mapping
from os import PathLike

from ._axil import Cancelled, DataDesc, Dim, Layout, Model, read


def load(
    source: str | PathLike[str] | bytes | bytearray | memoryview,
    *,
    weights: str | PathLike[str] | None = None,
    shapes: Mapping[str, Iterable[int | str | Dim | None]] | list[DataDesc] | DataDesc | None = None,
    layouts: Mapping[str, Layout | str] | None = None,
    outputs: Iterable[str] | None = None,
    normalizer: bool = True,
    sizes: Mapping[str, int] | None = None,
    masks: bool = False,
    states: bool = False,
    threads: int | None = None,
    optimize: bool = True,
    memory_limit: int | None = None,
    timeout: float | None = None,
) -> Model:
    """Reads a model and compiles it, as `read` and `Graph.compile` do. `timeout` is for both together."""
    start = time.monotonic()
    graph = read(
        source,
        weights,
        shapes,
        layouts,
        outputs,
        normalizer=normalizer,
        sizes=sizes,
        masks=masks,
        states=states,
        timeout=timeout,
    )
    left = None if timeout is None else max(timeout - (time.monotonic() - start), 0)
    try:
        return graph.compile(threads, optimize, memory_limit, timeout=left)
    except Cancelled:
        raise Cancelled(f"the work was stopped at its time limit of {timeout:g} s") from None
