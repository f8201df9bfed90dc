"""A model that is ready to run."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._axil import Error, read
from ._binding import IOBinding
from ._engine import Engine
from ._environment import CPU_PROVIDER
from ._errors import NoSuchFile, refuse, translated
from ._options import RunOptions, SessionOptions
from ._signature import ModelMetadata, NodeArg, Signature, overridden_shapes
from ._value import OrtValue, content_of

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """As in a build of ONNX Runtime for the CPU, the CPU stands in for any provider that is not there."""
    if not providers:
        return
    listed: Providers = [providers] if isinstance(providers, str) else providers
    names = [provider if isinstance(provider, str) else provider[0] for provider in listed]
    if options and len(options) != len(names):
        raise ValueError(f"there are {len(names)} providers, but provider_options for {len(options)}")
    if CPU_PROVIDER not in names:
        warnings.warn(f"Axil has none of the providers {names}, and runs on the CPU", stacklevel=3)


def make_engine(source: str | bytes, options: SessionOptions) -> Engine:
    if isinstance(source, str) and not os.path.exists(source):
        raise NoSuchFile(f"there is no file {source!r}")
    saved_path = os.fspath(options.optimized_model_filepath)
    if saved_path.lower().endswith(".ort"):
        refuse("an optimized_model_filepath that ends in .ort", "it writes only ONNX")
    try:
        graph = read(source)
        if shapes := overridden_shapes(graph, options):
            graph = read(source, shapes=shapes)
        threads = options.intra_op_num_threads
        engine = Engine(graph.compile(threads if threads > 0 else None), Signature(graph, options))
        if saved_path:
            graph.save(saved_path)
    except Error as error:
        raise translated(error) from None
    return engine


class InferenceSession:
    """Any number of threads may run it at once. A pickle of it holds the model's files."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"a model is read from a path or bytes, not from {type(path_or_bytes).__name__}")
        check_providers(providers, provider_options)
        source = os.fspath(path_or_bytes)
        # Programs read these attributes, though they are private.
        self._model_path = source if isinstance(source, str) else None
        self._model_bytes = source if isinstance(source, bytes) else None
        self._sess_options = copy.deepcopy(sess_options) if sess_options else SessionOptions()
        self._providers = [CPU_PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {CPU_PROVIDER: {}}
        self._axil_engine = make_engine(source, self._sess_options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs of these names, or all of them for None."""
        return self._axil_run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [
            OrtValue(result) for result in self._axil_run(output_names, input_dict_ort_values, run_options)
        ]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(results, user_data, message)` from another thread. The message is "" on success."""
        feeds = dict(input_feed)

        def work() -> None:
            try:
                results = self._axil_run(output_names, feeds, run_options)
            except Exception as error:
                callback([], user_data, str(error))
            else:
                callback(results, user_data, "")

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if iobinding._session is not self:
            raise ValueError("the IOBinding belongs to another session")
        iobinding._run(run_options)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._axil_engine.signature.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._axil_engine.signature.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._axil_engine.signature.defaulted_inputs)

    def get_modelmeta(self) -> ModelMetadata:
        return self._axil_engine.signature.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    def enable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    def end_profiling(self) -> str:
        """No profile is written, so there is no file to name."""
        return ""

    def _axil_run(
        self, names: Sequence[str] | None, given: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        """Subclasses override `run`, and have private names of their own."""
        feeds = {name: content_of(value) for name, value in given.items()}
        try:
            return self._axil_engine.run(names, feeds, options._terminated if options else None)
        except Error as error:
            raise translated(error) from None
