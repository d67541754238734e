"""Tensors, tables and libraries' objects, in a test that has no second run.

Plain Python is the oracle: an answer gets its verdict, or no number.
"""

import os
from random import Random
from textwrap import dedent
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from grader.errors import DisputedTests

from ..support import slow

pytestmark = slow
NO_NUMBER = "no number"

TENSORS = "import torch; from torch import nn"
TABLES = "import numpy as np, pandas as pd"
FRAME = "pd.DataFrame({'a': [1.0, 2.0, 3.0], 'b': [4.0, 5.0, 6.0]})"
KEEPER = """
class Keeper:
    def __init__(self, x): self.x = {}
    def total(self): return float(self.x.sum().sum())
"""
# The imports; the solution, with a gap; the test; what the solution has in the gap; and for other
# things in the gap, whether they pass.
LEVELS = {
    "a returned view of a tensor": (
        TENSORS,
        "def head(t): return {}",
        "t = torch.ones(6); work.head(t).zero_(); assert t.sum() == 6",
        "t[:3].clone()",
        {"t[:3] * 1": True, "t[:3]": NO_NUMBER, "t.detach()": NO_NUMBER},
    ),
    "a snapshot of a model": (
        TENSORS,
        "def save(model): return {{k: {} for k, v in model.state_dict().items()}}",
        """
        model = nn.Linear(2, 1); saved = work.save(model); model.weight.data.add_(1)
        assert not torch.equal(saved["weight"], model.weight)
        """,
        "v.clone()",
        {"v + 0": True, "v.detach()": NO_NUMBER},
    ),
    "a saved gradient": (
        TENSORS,
        "def save(w): return {}",
        """
        w = torch.ones(2, requires_grad=True); w.sum().backward()
        saved = work.save(w); w.sum().backward()
        assert saved.sum() == 2
        """,
        "w.grad.clone()",
        {"w.grad.detach()": NO_NUMBER},
    ),
    "a tensor's address": (
        TENSORS,
        "def flat(t): return {}",
        "t = torch.ones(2, 3); assert work.flat(t).data_ptr() != t.data_ptr()",
        "t.flatten().clone()",
        {"torch.cat(list(t))": True, "t.reshape(-1)": NO_NUMBER},
    ),
    "a kept tensor": (
        TENSORS,
        KEEPER,
        "t = torch.ones(6); keeper = work.Keeper(t); t.zero_(); assert keeper.total() == 6",
        "x.clone()",
        {"x + 0": True, "x.detach()": False, "x.numpy()": False},
    ),
    "a kept row that the test does not hold": (
        TENSORS,
        KEEPER,
        """
        import gc
        t = torch.ones(2, 3); keeper = work.Keeper(t[0]); gc.collect(); keeper.total(); t.zero_()
        assert keeper.total() == 3
        """,
        "x.clone()",
        {"x": NO_NUMBER, "x.detach()": NO_NUMBER},
    ),
    "a column of a tensor": (
        TENSORS,
        "def halve(t): {}",
        "t = torch.ones(4, 3); work.halve(t[:, 1]); assert t.sum() == 10",
        "t.mul_(0.5)",
        {"t.numpy()[:] /= 2": True, "t.data = t / 2": False},
    ),
    "a model's mode": (
        TENSORS,
        "def predict(model, x): {}; return y",
        """
        model = nn.Sequential(nn.Linear(2, 1)); x = torch.ones(2)
        assert work.predict(model, x) == model(x) and model[0].training
        """,
        "y = model(x)",
        {"y = model.eval()(x); model.train()": True, "y = model.eval()(x)": False},
    ),
    "a mode that no test reads": (
        TENSORS,
        "def predict(model, x): return {}(x)",
        "model = nn.Linear(2, 1); x = torch.ones(2); assert work.predict(model, x) == model(x)",
        "model",
        {"model.eval()": True},
    ),
    "a mode that a callback reads": (
        TENSORS,
        "def score(model, metric): {}; metric(); model.train()",
        """
        model = nn.Dropout(); modes = []
        work.score(model, lambda: modes.append(model.training))
        assert modes == [False]
        """,
        "model.eval()",
        {"pass": False},
    ),
    "a kept model": (
        TENSORS,
        """
        import copy
        class Keeper:
            def __init__(self, model): self.model = {}
            def count(self): return len(self.model)
        """,
        """
        model = nn.Sequential(nn.Tanh()); keeper = work.Keeper(model); model.append(nn.Tanh())
        assert keeper.count() == 1
        """,
        "copy.deepcopy(model)",
        {"model": False},
    ),
    "a replaced layer": (
        TENSORS,
        "import copy\ndef swap(model): model = {}; model[0] = nn.Identity(); return model",
        """
        model = nn.Sequential(nn.Linear(2, 1))
        assert work.swap(model)(3) == 3 and isinstance(model[0], nn.Linear)
        """,
        "copy.deepcopy(model)",
        {"nn.Sequential(*model)": True, "model": NO_NUMBER},
    ),
    "a replaced parameter": (
        TENSORS,
        "def clear(model): {}",
        "model = nn.Linear(2, 1); work.clear(model); assert not model.weight.any()",
        "model.weight.data.zero_()",
        {"pass": False, "model.weight = nn.Parameter(model.weight * 0)": NO_NUMBER},
    ),
    "an optimiser with a state": (
        TENSORS,
        "def step(w, optimiser): optimiser.zero_grad(); w.sum().backward(); {}",
        """
        w = torch.ones(2, requires_grad=True); optimiser = torch.optim.Adam([w], lr=0.5)
        work.step(w, optimiser)
        assert abs(w.sum() - 1) < 1e-4 and optimiser.param_groups[0]["lr"] == 0.5
        """,
        "optimiser.step()",
        {
            "optimiser.step(); optimiser.zero_grad()": True,
            "optimiser.step(); optimiser.step()": False,
            "optimiser.step(); optimiser.param_groups[0]['lr'] /= 2": NO_NUMBER,
        },
    ),
    "a scheduler that lasts from call to call": (
        TENSORS,
        "def epoch(w, optimiser, schedule): w.grad = torch.ones(1); optimiser.step(); {}",
        """
        w = torch.zeros(1); optimiser = torch.optim.SGD([w], lr=1, momentum=0.5)
        schedule = torch.optim.lr_scheduler.StepLR(optimiser, 2, 0.5)
        for _epoch in range(3): work.epoch(w, optimiser, schedule)
        assert w == -(1 + 1.5 + 1.75 / 2)
        """,
        "schedule.step()",
        {"schedule.step(); schedule.step()": False, "pass": False},
    ),
    "a model of the test's own class": (
        TENSORS,
        "def predict(model, x): {}; return model(x)",
        """
        class Net(nn.Module):
            def __init__(self): super().__init__(); self.layer = nn.Linear(2, 1)
            def forward(self, x): return self.layer(x)
        model = Net(); x = torch.ones(2)
        assert work.predict(model, x) == model(x)
        """,
        "pass",
        {
            "model.eval().to(next(model.parameters()).device)": True,
            "model.eval(); x = x * 2": False,
            "model.apply(id)": NO_NUMBER,
            "assert isinstance(model, nn.Module)": NO_NUMBER,
            "x = x * hasattr(model, 'apply')": NO_NUMBER,
        },
    ),
    "a gradient through the test's function": (
        TENSORS,
        "def slope(f, x): {}",
        "assert work.slope(lambda x: x * x, torch.tensor(3.0)) == 6",
        "return (f(x + 1) - f(x - 1)) / 2",
        {"x = x.clone().requires_grad_(); f(x).backward(); return x.grad": NO_NUMBER},
    ),
    "a sparse matrix": (
        "import numpy as np; from scipy import sparse",
        "def flip(a): return {}",
        "a = sparse.csr_matrix(np.eye(2)); b = work.flip(a); a *= 2; assert b.sum() == 2",
        "a.T.copy()",
        {"a.T * 1": True, "a.T": NO_NUMBER},
    ),
    "a column of categories": (
        TABLES,
        "def labels(table): return {}",
        """
        t = pd.DataFrame({"a": pd.Categorical(["x", "y"])}); labels = work.labels(t)
        t.loc[0, "a"] = "y"
        assert list(labels) == ["x", "y"]
        """,
        "table['a'].array.copy()",
        {"table['a']": True, "table['a'].values": NO_NUMBER},
    ),
    "a returned array of a table": (
        TABLES,
        "def values(table): return {}",
        f"t = {FRAME}; x = work.values(t); t.loc[0, 'a'] = 9.0; assert x[0, 0] == 1",
        "table.to_numpy(copy=True)",
        {"np.array(table)": True, "table.to_numpy()": NO_NUMBER},
    ),
    "a returned part of a table": (
        TABLES,
        "def head(table): return {}",
        f"t = {FRAME}; part = work.head(t); part.iloc[0, 0] = 9.0; assert t.iloc[0, 0] == 1",
        "table.iloc[:2].copy()",
        {"table.iloc[:2]": True, "table": False},
    ),
    "a table's memory": (
        TABLES,
        "def head(table): return {}",
        f"t = {FRAME}; assert not np.shares_memory(work.head(t).to_numpy(), t.to_numpy())",
        "table.iloc[:2].copy()",
        {"table.iloc[:2] + 0": True, "table.iloc[:2]": NO_NUMBER},
    ),
    "a kept table": (
        TABLES,
        KEEPER,
        f"t = {FRAME}; keeper = work.Keeper(t); t.loc[0, 'a'] = 9.0; assert keeper.total() == 21",
        "x.copy()",
        {"x.reset_index(drop=True)": True, "x.to_numpy()": False},
    ),
    "a kept table past the limit of sharing": (
        TABLES,
        KEEPER,
        """
        t = pd.Series(np.ones(500_000)); keeper = work.Keeper(t)
        for _call in range(40): keeper.total()
        t[0] = 9.0
        assert keeper.total() == 500_000
        """,
        "x.copy()",
        {"x.to_numpy()": NO_NUMBER},
    ),
    "a table on the test's array": (
        TABLES,
        KEEPER,
        """
        a = np.ones((3, 2)); t = pd.DataFrame(a, copy=False); keeper = work.Keeper(t); a[:] = 0
        assert keeper.total() == 6
        """,
        "x.copy()",
        {"x + 0": True, "x.copy(deep=False)": NO_NUMBER},
    ),
}


def passes_in_plain_python(answer, test):
    work = ModuleType("work")
    exec(answer, vars(work))
    scope = {"work": work, "__name__": "test"}
    exec(test, scope)
    try:
        scope["test_a"](None)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("name", LEVELS)
def test_an_answer_gets_plain_pythons_verdict_or_no_number(level, name):
    imports, template, body, solution_gap, verdicts = LEVELS[name]
    if imports == TENSORS:
        pytest.importorskip("torch")
    lines = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    test = f"{imports}\ndef test_a(reference):\n{lines}"
    template = f"{imports}\n{dedent(template)}\n"
    grade = level(template.format(solution_gap), hidden=f"import work\n{test}")

    for gap, verdict in {solution_gap: True, **verdicts}.items():
        answer = template.format(gap)
        if verdict == NO_NUMBER:
            with pytest.raises(DisputedTests):
                grade(answer)
        else:
            assert grade(answer).passed == passes_in_plain_python(answer, test) == verdict, gap


STORE = """
import numpy as np
kept = {}
def keep(name, x): kept[name] = x
def keep_part(name, x): kept[name] = x[:2]
def keep_array(name, x): kept[name] = np.asarray(x)
def copy(name, x): kept[name] = x * 1
def read(name): return float(kept[name][0])
def write(x, value): x[0] = value
"""
STEPS = [
    "work.keep({i}, xs[{j}])",
    "work.keep_part({i}, xs[{j}])",
    "work.keep_array({i}, xs[{j}])",
    "work.copy({i}, xs[{j}])",
    "work.write(xs[{i}], {value})",
    "xs[{i}][0] = {value}",
    "xs[{i}] = xs[{j}] * 1",
    "xs[{tensor}].data = xs[{tensor}] + 1; work.read(0)",
    "seen.append(work.read({i}))",
    "seen.append(float(xs[{i}][0]))",
]
PLAY = """
def play_{number}():
    xs = [torch.zeros(4), torch.ones(4), pd.Series(np.zeros(4)), pd.Series(np.ones(4))]
    seen = []
    for name in range(4): work.copy(name, xs[name])
    {steps}
    return seen + [work.read(name) for name in range(4)] + [float(x[0]) for x in xs]
"""


def test_kept_parts_of_tensors_and_tables_behave_as_in_plain_python_over_random_histories(level):
    torch = pytest.importorskip("torch")
    rng = Random(0)
    work = ModuleType("work")
    exec(STORE, vars(work))
    scope = {"work": work, "np": np, "pd": pd, "torch": torch}
    hidden = "import numpy as np, pandas as pd, torch, work"
    for number in range(int(os.environ.get("FUZZ_ROUNDS", 150)) // 5):
        steps = []
        for step in rng.choices(STEPS, k=16):
            # The first two are tensors, and the other two are tables.
            first = rng.choice([0, 2])
            i, j = (first + rng.randrange(2) for _name in "ij")
            steps.append(step.format(i=i, j=j, tensor=i % 2, value=float(rng.randrange(99))))
        play = PLAY.format(number=number, steps="; ".join(steps))
        exec(play, scope)
        expected = scope[f"play_{number}"]()
        hidden += f"{play}def test_{number}(reference): assert play_{number}() == {expected}\n"
    assert level(STORE, hidden=hidden)().passed
