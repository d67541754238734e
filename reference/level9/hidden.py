from grader.author import Cases, Data, Random

from ...levels.regression import surface_case
from ..generate import MORE_DATA, OTHER_DATA, rows


def cases(data: Data, random: Random) -> Cases:
    yield surface_case(OTHER_DATA, rows(random), random.uniform(-3, 3, 7), random.uniform(-2, 2, 4))
    yield surface_case(MORE_DATA, rows(random), random.uniform(-3, 3, 5), random.uniform(-2, 2, 5))
