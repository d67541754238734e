from ...levels.shared import slope_case


def cases(data, random):
    yield slope_case("other points", random.uniform(1, 9, (6, 2)))
