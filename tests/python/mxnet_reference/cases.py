"""Uses of each operator. record.py runs them in MXNet, and the tests run them in Axil."""

from . import (
    array_cases,
    detection_cases,
    layer_cases,
    numpy_cases,
    picture_cases,
    quantized_cases,
    random_cases,
)
from .case import CASES as CASES
from .case import RANDOM_CASES as RANDOM_CASES

for module in [
    layer_cases,
    array_cases,
    detection_cases,
    random_cases,
    numpy_cases,
    picture_cases,
    quantized_cases,
]:
    for family in module.FAMILIES:
        family()
