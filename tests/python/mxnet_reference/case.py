"""One use of an operator, with seeded inputs."""

import json
import zlib
from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    op: str
    makers: tuple
    arguments: dict
    name: str
    results: int = 0  # How many there are, where the arguments do not show it.
    tolerance: float = 1e-5
    numpy_mode: bool = False

    def inputs(self):
        random = np.random.RandomState(zlib.crc32(self.name.encode()))
        makers = (normal(*maker) if isinstance(maker, tuple) else maker for maker in self.makers)
        return {f"data{index}": maker(random) for index, maker in enumerate(makers)}

    def symbol(self):
        """The text of a graph with this one operator, whose results are its heads."""
        nodes = [{"op": "null", "name": name, "inputs": []} for name in self.inputs()]
        attrs = {key: str(value) for key, value in self.arguments.items()}
        inputs = [[index, 0, 0] for index in range(len(nodes))]
        nodes.append({"op": self.op, "name": "y", "attrs": attrs, "inputs": inputs})
        heads = [[len(inputs), index, 0] for index in range(self.result_count())]
        version = {"mxnet_version": ["int", 10901]}
        if self.numpy_mode:
            version["is_np_shape"] = ["int", 1]
        return json.dumps(
            {"nodes": nodes, "arg_nodes": list(range(len(inputs))), "heads": heads, "attrs": version}
        )

    def result_count(self):
        get = self.arguments.get
        if self.results:
            return self.results
        if get("state_outputs"):
            return 3 if get("mode") == "lstm" else 2
        if self.op in ("_split_v2", "_contrib_MultiBoxTarget"):
            return get("sections") or 3
        return 2 if get("output_score") or get("ret_typ") == "both" else get("num_outputs", 1)


CASES = []
RANDOM_CASES = []  # Their results are compared as samples of a distribution.


def case(op, *makers, results=0, tolerance=1e-5, among=CASES, **arguments):
    """A maker is a function of a random state, or a shape for normally distributed float32."""
    number = sum(other.op == op for other in among)
    among.append(Case(op, makers, arguments, f"{op}-{number}", results, tolerance, op.startswith("_np")))


def normal(*shape, dtype="float32", scale=1):
    return lambda random: np.asarray(random.standard_normal(shape) * scale, dtype)


def uniform(low, high, *shape):
    return lambda random: random.uniform(low, high, shape).astype("float32")


def whole(low, high, *shape, dtype="float32"):
    return lambda random: random.randint(low, high, shape).astype(dtype)


def given(values, dtype="float32"):
    return lambda _: np.array(values, dtype)


def corners(*shape, size=1):
    def make(random):
        centres, halves = random.uniform(0.3, 0.7, (*shape, 2)), random.uniform(0.05, 0.3, (*shape, 2))
        return (np.concatenate([centres - halves, centres + halves], -1) * size).astype("float32")

    return make


def joined(*makers):
    return lambda random: np.concatenate([make(random) for make in makers], -1)
