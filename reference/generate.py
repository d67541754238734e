"""Generated inputs for hidden cases. Each is well conditioned, whatever the seed."""

import numpy as np

from grader.author import Case, Random, Text
from grader.values import Floats

from ..levels.regression import cost_case, descent_case

OTHER_FILE = Text("another file", zh="另一个文件")
OTHER_DATA = Text("other data", zh="其他数据")
MORE_DATA = Text("more other data", zh="更多其他数据")


def rows(random: Random, features: int = 1) -> Floats:
    """Between 11 and 40 noisy points near a plane, the target last."""
    x = random.uniform(1, 9, (random.integers(11, 41), features))
    y = x @ random.uniform(0.5, 2, features) + random.normal(random.uniform(-3, 3), 1.5, len(x))
    return np.column_stack([x, y]).round(4)


def cost(name: str, random: Random, features: int = 1) -> Case:
    return cost_case(name, rows(random, features), random.uniform(-2, 2, features + 1))


def descent(name: str, random: Random, features: int = 1) -> Case:
    theta, alpha = random.uniform(-2, 2, features + 1), random.uniform(0.002, 0.009) / features
    return descent_case(name, rows(random, features), theta, alpha, int(random.integers(20, 36)))
