"""Names that NumPy removed and popular tutorials still use, each with today's spelling."""

RENAMED_IN_NUMPY = {
    "mat": "np.asmatrix",
    "float": "float",
    "int": "int",
    "bool": "bool",
    "object": "object",
    "str": "str",
    "float_": "np.float64",
    "Inf": "np.inf",
    "NaN": "np.nan",
    "product": "np.prod",
    "row_stack": "np.vstack",
    "round_": "np.round",
    "asscalar": "a.item()",
    "asfarray": "np.asarray(a, dtype=float)",
}
