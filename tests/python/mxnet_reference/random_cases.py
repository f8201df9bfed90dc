"""Cases for the operators that draw random numbers, and for the functions of their densities."""

from functools import partial

import numpy as np

from .case import RANDOM_CASES, case, given, uniform

DRAWS = 6000
random_case = partial(case, among=RANDOM_CASES)


def summary(samples):
    """The type and shape, and for each distribution some bounds and the share of samples up to each.

    An array of samples has one axis of DRAWS. Each position on its other axes is a distribution.
    """
    bounds = np.quantile(by_distribution(samples), np.linspace(0.02, 0.98, 9), axis=0).astype("float32")
    return {
        "dtype": samples.dtype.name,
        "shape": samples.shape,
        "bounds": bounds,
        "shares": shares(samples, bounds),
    }


def by_distribution(samples):
    return np.moveaxis(samples, samples.shape.index(DRAWS), 0).reshape(DRAWS, -1).astype("float32")


def shares(samples, bounds):
    margin = 1e-5 * np.abs(bounds)  # For rounding, where a value that is not whole comes up often.
    return (by_distribution(samples)[:, None] <= bounds + margin).mean(0, "float32")


def classic():
    for name, settings in {
        "uniform": [{"low": -2, "high": 5}, {"low": 10, "high": 11}],
        "normal": [{"loc": 3, "scale": 0.5}, {"loc": -1, "scale": 20}],
        "gamma": [{"alpha": a, "beta": b} for a, b in [(0.2, 3), (1, 1), (2.5, 0.5), (900, 2)]],
        "exponential": [{"lam": 4}, {"lam": 0.1}],
        "poisson": [{"lam": lam} for lam in [0, 0.3, 9.9, 10, 47, 3000]],
        "negative_binomial": [{"k": 3, "p": 0.4}, {"k": 20, "p": 0.1}, {"k": 1, "p": 1}],
        "generalized_negative_binomial": [
            {"mu": 5, "alpha": 0.3},
            {"mu": 30, "alpha": 2},
            {"mu": 4, "alpha": 0},
        ],
    }.items():
        random_case(f"_random_{name}", shape=DRAWS)
        random_case(f"_random_{name}", shape=(2, DRAWS), dtype="float64", **settings[0])
        random_case(f"_random_{name}_like", (DRAWS, 1), **settings[1])
        columns = [[setting[key] for setting in settings] for key in settings[0]]
        random_case(f"_sample_{name}", *map(given, columns), shape=DRAWS)
        random_case(f"_sample_{name}", *(given([column[:1]] * DRAWS) for column in columns), dtype="float64")
    random_case("_random_randint", low=-3, high=4, shape=DRAWS)
    random_case("_random_randint", low=0, high=10**9, shape=(DRAWS, 1), dtype="int64")
    random_case("_sample_multinomial", given([0.1, 0, 0.6, 0.3]), shape=DRAWS)
    random_case("_sample_multinomial", given([[0.5, 0.5, 0]] * DRAWS), dtype="float32")
    random_case(
        "_sample_multinomial", given([[0.2, 0.8], [1, 0]]), shape=(DRAWS, 1), get_prob=True, results=2
    )
    random_case("_shuffle", (DRAWS, 2))
    random_case("Dropout", given([[1, -2]] * DRAWS), p=0.3, mode="always")
    random_case("Dropout", given([[1, -2]] * DRAWS), p=0.8, mode="always", axes=(1,))


def numpy_mode():
    pairs = {"uniform": ("low", "high"), "gamma": ("shape", "scale")}
    pairs |= dict.fromkeys(["normal", "gumbel", "logistic"], ("loc", "scale"))
    for name, (first, second) in pairs.items():
        op = f"_npi_{name}"
        random_case(op, size=(DRAWS,), **{first: 0.5, second: 2})
        random_case(op, given([2, 3]), size=(DRAWS, 2), **{first: 1.5, second: None})
        random_case(op, given([[1]] * DRAWS), given([2, 3]), **{first: None, second: None})
    random_case("_npi_uniform_n", given([0, 1]), low=None, high=3, size=(DRAWS,))
    random_case("_npi_normal_n", given([0, 1]), loc=None, scale=3, size=(DRAWS,), dtype="float64")
    for name in ["exponential", "rayleigh", "weibull", "pareto", "powerd"]:
        key = "scale" if name in ("exponential", "rayleigh") else "a"
        random_case(f"_npi_{name}", size=(DRAWS,), **{key: 2.5})
        random_case(f"_npi_{name}", given([0.5, 3]), size=(DRAWS, 2), **{key: None})
    random_case("_npi_bernoulli", prob=0.3, logit=None, is_logit=False, size=(DRAWS,), dtype="int32")
    random_case("_npi_bernoulli", given([-1, 2]), prob=None, logit=None, is_logit=True, size=(DRAWS, 2))
    random_case("_npi_multinomial", n=5, pvals=(0.2, 0.5, 0.3), size=(DRAWS,))
    random_case("_npi_multinomial", given([0.7, 0.1]), n=3, size=(DRAWS,))
    random_case("_npi_choice", a=7, size=(DRAWS,))
    random_case("_npi_choice", given([0.1, 0.7, 0.2]), a=3, size=(DRAWS, 1), weighted=True)
    random_case("_npi_choice", (2 * DRAWS,), a=None, size=(DRAWS,), replace=False)


def special_functions():
    for op in ["gamma", "gammaln"]:
        case(op, uniform(0.01, 6, 12))
        case(op, given([-3.5, -2.2, -0.7, 0.5, 1, 2]))
        case(op, given([12, 20.5], "float64"))
    case("erfinv", given([-0.999, -0.7, -1e-4, 0, 0.2, 0.9]))


FAMILIES = [classic, numpy_mode, special_functions]
