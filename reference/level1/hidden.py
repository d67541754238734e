import numpy as np

from grader.author import Cases, Data, Random, script

from ...levels.regression import CITIES
from ..generate import OTHER_FILE, rows


def cases(data: Data, random: Random) -> Cases:
    # Longer than the course's file, so that reading only its 97 rows is wrong.
    table = np.vstack([rows(random) for _part in range(10)])
    yield script(OTHER_FILE, ["data"], files={CITIES: Data.text(table)})
