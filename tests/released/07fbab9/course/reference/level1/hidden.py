from grader.author import call


def cases(data, random):
    yield call("drawn numbers", "spread(values)", {"values": random.normal(size=20).tolist()})
    yield call("negative numbers", "spread(values)", {"values": [-3, -8]})
