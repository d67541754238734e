import pandas as pd

from grader.author import call


def cases(data, random):
    cities = random.choice([" oslo", "NEW YORK ", "pune", None], 20).tolist()
    counts = ["?", *map(str, random.integers(99, size=19))]
    yield call("other visits", "clean(v)", {"v": pd.DataFrame({"city": cities, "count": counts})})
