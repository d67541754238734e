from grader.author import Cases, Data, Random

from ...levels.regression import normal_case
from ..generate import MORE_DATA, OTHER_DATA, rows


def cases(data: Data, random: Random) -> Cases:
    yield normal_case(OTHER_DATA, rows(random), rtol=1e-8)
    yield normal_case(MORE_DATA, rows(random, features=3), rtol=1e-8)
