"""The reference of levels 5 to 10 gives the figures that the original course published."""

import numpy as np
import pytest

from levels.regression import surface_case

from ..corpus import function, script


def near(value, digits):
    return pytest.approx(np.array(value), abs=10.0**-digits, rel=0)


def test_the_reference_gives_the_published_figures(reference):
    _scaled, mu, sigma = reference(5, 1)
    assert (mu, sigma) == (near([2000.680851, 3.170213], 6), near([794.702354, 0.760982], 6))
    assert reference(6, 2) == [near(0.48936170212765967, 12)]
    assert reference(6, 0)[2][-1] == near(0.13070336960771892, 12)
    assert reference(7, 1) == [near([-3.89578088, 1.19303364], 8)]
    assert reference(7, 2) == [near([89597.9095428, 139.21067402, -8738.01911233], 6)]
    assert [reference(8, case)[0] for case in (1, 3, 4)] == [340, 6125, 0]
    grid = np.array([0.0, -1]), np.array([0.0, 2])
    (surface,) = reference(9, lambda data: surface_case("grid", data.table("ex1data1.txt"), *grid))
    assert np.diag(surface) == near([32.072733877455676, 54.24245508201238], 12)


def surface(indexing, first="a", second="b"):
    return script(
        function(
            "costSurface(X, y, t0, t1)",
            f"a, b = np.meshgrid(t0, t1, indexing={indexing!r})",
            f"return (({first}[..., None] + {second}[..., None] * X[:, 1] - y) ** 2).mean(2) / 2",
        )
    )
