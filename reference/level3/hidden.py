from grader.author import Cases, Data, Random

from ..generate import MORE_DATA, OTHER_DATA, descent


def cases(data: Data, random: Random) -> Cases:
    yield descent(OTHER_DATA, random)
    yield descent(MORE_DATA, random)
