# %% [tests]

# %% area_is_right {"number": 1, "at": "area_is_right", "points": 2.0}
assert math.isclose(area(1), math.pi)
### BEGIN HIDDEN TESTS
assert math.isclose(area(3), 9 * math.pi)
### END HIDDEN TESTS
