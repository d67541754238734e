"""Ways of hiding a copy, and made-up answers that nobody copied."""

import ast
import builtins
import re

from ..corpus import fill, function, script

DEAD = ["{0} = 0", "{0} = [1, 2]", "{0} = len(str(3))", "pass", "if False:\n    {0} = 1", "'note'"]


def disguised(source, rng, keep):
    """Renamed, reformatted, commented anew, reordered and padded. Names in `keep` stay."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    own |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
    new = {name: f"v{rng.randrange(10**6)}" for name in sorted(own - {*keep, *vars(builtins)})}
    for node in nodes:
        for field in ("id", "name", *["arg"] * isinstance(node, ast.arg)):
            if getattr(node, field, None) in new:
                setattr(node, field, new[getattr(node, field)])
    bodies = [node.body for node in nodes if isinstance(node, ast.FunctionDef | ast.For | ast.If)]
    for body in rng.choices(bodies, k=rng.randint(1, 3)):
        dead = ast.parse(rng.choice(DEAD).format(f"unused{rng.randrange(99)}")).body
        body.insert(rng.randrange(len(body)), *dead)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    tree.body = [node for node in tree.body if node not in functions] + functions[::-1]
    return re.sub("(?m):$", lambda _: f":  # step {rng.randrange(999)}", ast.unparse(tree)) + "\n"


def independent(level, rng):
    """A right answer to level 2 or 3, by one free choice after another."""
    pick = rng.choice
    e, s, m = pick(["err", "diff", "r", "delta"]), pick(["total", "acc", "s"]), pick("mnN")
    rows = pick(["len(X)", "len(y)", "X.shape[0]", "y.shape[0]", "y.size"])
    start, rows = pick([([f"{m} = {rows}"], m), ([], rows)])
    product = pick(["X * theta.T", "X @ theta.T", "X.dot(theta.T)", "np.dot(X, theta.T)"])
    if level == 2:
        before, error = pick([([f"{e} = {product} - y"], e), ([], f"({product} - y)")])
        square = pick(["np.power({0}, 2)", "np.square({0})", "np.multiply({0}, {0})"]).format(error)
        loop = [f"{s} = 0", f"for i in range({rows}):\n    {s} += {error}[i, 0] ** 2"]
        summing, total = pick([([], f"np.sum({square})"), ([], f"{square}.sum()"), (loop, s)])
        mean = pick(["{} / (2 * {})", "{} / 2 / {}", "0.5 * {} / {}"]).format(total, rows)
        body = [*start, *before, *summing, f"cost = {mean}"]
        own = script(function("computeCost(X, y, theta)", *body, "return cost"))
        return pick([fill(2, "\n".join(body)), own])
    term = pick(["np.multiply(error, X[:, j])", "np.multiply(X[:, j], error)", "error.T @ X[:, j]"])
    before, term = pick([([f"{e} = {term}"], e), ([], f"({term})")])
    loop = [f"{s} = 0", f"for k in range({rows}):\n    {s} += error[k, 0] * X[k, j]"]
    summing, total = pick([(before, f"np.sum({term})"), (before, f"{term}.sum()"), (loop, s)])
    step = pick(["alpha / {1} * {0}", "alpha * {0} / {1}", "alpha * ({0} / {1})"]).format(
        total, rows
    )
    return fill(3, "\n".join([*start, *summing, f"temp[0, j] = theta[0, j] - {step}"]))
