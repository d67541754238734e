import pandas as pd

from grader.author import call


def cases(data):
    visits = pd.DataFrame({"city": [" wuhan", "LEEDS ", "lima"], "count": ["3", "n/a", "12"]})
    yield call("three visits", "clean(visits)", {"visits": visits})
