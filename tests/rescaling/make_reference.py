"""Print exact values of g(y) = F^-1(F(y)^n) as JSON, computed with mpmath at 60 digits.

Usage: python make_reference.py SEED CASES_PER_FAMILY > reference.json

Each case gives a SciPy distribution name, its shape arguments, n and y. The answer is
``log_g`` for beta and gamma, where g itself often underflows, and ``g`` for the normal.
"""

import json
import sys
from collections.abc import Callable

import mpmath as mp
import numpy as np
from scipy import stats

mp.mp.dps = 60


def log_cdf(family: str, args: list[float], x: mp.mpf) -> mp.mpf:
    if family == "beta":
        return mp.log(mp.betainc(*args, 0, x, regularized=True))
    if family == "gamma":
        return mp.log(mp.gammainc(*args, 0, x, regularized=True))
    return mp.log(mp.ncdf(x))


def solve_below(increasing: Callable[[mp.mpf], mp.mpf], target: mp.mpf, high: mp.mpf) -> mp.mpf:
    """Bisect for the point at or below `high` where `increasing` equals `target`."""
    width = mp.mpf(1)
    while increasing(high - width) > target:
        width *= 2
    low = high - width
    for _ in range(130):
        middle = (low + high) / 2
        low, high = (low, middle) if increasing(middle) > target else (middle, high)
    return high


def draw_case(family: str, rng: np.random.Generator) -> dict[str, object]:
    def log_uniform(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.4g}")

    a, b, n = log_uniform(0.02, 50), log_uniform(1, 50), int(log_uniform(1, 1e6))
    args = {"beta": [a, b], "gamma": [a], "norm": []}[family]
    # Half the cases sit in the upper tail, where the rows that get picked are.
    tail = log_uniform(1e-8, 1e-2) if rng.random() < 0.5 else rng.uniform(0.01, 0.99)
    return solve_case(family, args, n, float(getattr(stats, family)(*args).isf(tail)))


def solve_case(family: str, args: list[float], n: int, y: float) -> dict[str, object]:
    target = n * log_cdf(family, args, mp.mpf(y))
    case: dict[str, object] = {"family": family, "args": args, "n": n, "y": y}
    if family == "norm":
        return case | {
            "g": float(solve_below(lambda x: log_cdf(family, args, x), target, mp.mpf(y)))
        }
    log_g = solve_below(lambda t: log_cdf(family, args, mp.exp(t)), target, mp.log(y))
    return case | {"log_g": float(log_g)}


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[1]))
    families = ["beta", "gamma", "norm"]
    cases = [draw_case(family, generator) for family in families for _ in range(int(sys.argv[2]))]
    # With a tiny first shape parameter, g underflows although F(y)**n is as large as 1e-8.
    cases.append(solve_case("beta", [0.02, float(generator.integers(2, 9))], 500, 0.03))
    cases.append(solve_case("gamma", [0.02], 500, float(generator.uniform(0.08, 0.1))))
    print("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]")
