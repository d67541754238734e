"""List the names that NumPy has removed, and that popular tutorials still use."""

# The code that replaces each name. Where that is a call, `a` stands for the function's argument.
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
