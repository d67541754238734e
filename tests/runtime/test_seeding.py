"""Code that draws random numbers gets the same grade every time."""

import pytest


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.choice(10**6)",
        "np.random.default_rng().random()",
        "np.random.RandomState().rand()",
        "__import__('random').random()",
        "__import__('random').Random().random()",
        "list(set('abcdefghijklmnop'))",
    ],
)
def test_one_file_gets_one_grade(own_level, draw):
    drawing = f"import numpy as np\ndef double(n): return {draw}\n"
    cases = ["call('a', 'double(1)')", "call('b', 'double(2)')"]
    assert own_level(drawing + "double(0)", drawing, cases).passed
