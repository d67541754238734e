from grader.author import Cases, Data, Random

from ...levels.regression import scaling_case
from ..generate import MORE_DATA, OTHER_DATA, rows


def cases(data: Data, random: Random) -> Cases:
    yield scaling_case(OTHER_DATA, rows(random, features=2))
    yield scaling_case(MORE_DATA, rows(random, features=4))
