# %% [tests]

# %% area_is_right, public part {"number": 1, "at": "area_is_right", "points": 0}
assert math.isclose(area(1), math.pi)
