from grader.author import Cases, Data, Random

from ..generate import MORE_DATA, OTHER_DATA, cost


def cases(data: Data, random: Random) -> Cases:
    yield cost(OTHER_DATA, random)
    yield cost(MORE_DATA, random)
