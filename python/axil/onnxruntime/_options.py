"""The options of a session and of a run."""

import threading
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from ._errors import refuse


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def config_entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no configuration entry {key!r}")
    return entries[key]


@dataclass(eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    optimized_model_filepath: str = ""
    _sizes_by_name: dict[str, int] = field(default_factory=dict)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict)

    # These tune ONNX Runtime's own machinery, and are only kept.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes_by_name[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._sizes_by_denotation[denotation.lower()] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return config_entry(self._entries, key)

    def has_providers(self) -> bool:
        return False

    def register_custom_ops_library(self, path: str) -> NoReturn:
        refuse("register_custom_ops_library", "export the model with standard operators")

    def add_initializer(self, name: str, value: object) -> NoReturn:
        refuse("add_initializer", "store the weight in the model, or list it as an input and feed it")

    def add_external_initializers(self, *args: object) -> NoReturn:
        refuse("add_external_initializers", "load the model from a path, with its data beside it")

    def add_external_initializers_from_files_in_memory(self, *args: object) -> NoReturn:
        self.add_external_initializers()


class RunOptions:
    def __init__(self) -> None:
        self._terminated = threading.Event()
        # These tune ONNX Runtime's own machinery, and are only kept.
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}

    @property
    def terminate(self) -> bool:
        """Setting this stops the runs that have these options, from any thread."""
        return self._terminated.is_set()

    @terminate.setter
    def terminate(self, terminate: bool) -> None:
        if terminate:
            self._terminated.set()
        else:
            self._terminated.clear()

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return config_entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        refuse("add_active_adapter", "feed the adapter's weights as inputs")
