"""What a data-science course does, as snippets that each set `result`.

`python -m tests.sandbox.parity` runs them all unconfined, confined, and confined without user
namespaces, and lists those whose results differ. CI runs a sample.
"""

import errno
import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from textwrap import dedent, indent

from grader.runtime.protocol import Limits, Setup, Step
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.sandbox.launcher import Sandbox
from grader.sandbox.session import Session
from grader.submission.source import Source

from ..corpus import ROOT
from ..support import without_system_call

DATA = """
import numpy as np
rng = np.random.default_rng(0)
X = rng.uniform(0, 1, (60, 3)) + np.repeat([0, 2], 30)[:, None]
labels, target = np.repeat([0, 1], 30), X @ [1, 2, 3]
"""
TABLE = "import pandas as pd\ntable = pd.DataFrame(X, columns=list('abc'))\n"
ROUND_TRIPS = {
    "csv": "to_csv('t.csv'); result = pd.read_csv('t.csv')",
    "gzip": "to_csv('t.csv.gz'); result = pd.read_csv('t.csv.gz')",
    "zip": "to_csv('t.zip'); result = pd.read_csv('t.zip')",
    "xz": "to_csv('t.tar.xz'); result = pd.read_csv('t.tar.xz')",
    "excel": "to_excel('t.xlsx'); result = pd.read_excel('t.xlsx')",
    "json": "to_json('t.json'); result = pd.read_json('t.json')",
    "pickle": "to_pickle('t.pkl'); result = pd.read_pickle('t.pkl')",
    "stata": "to_stata('t.dta'); result = pd.read_stata('t.dta')",
    "fwf": "to_string('t.txt'); result = pd.read_fwf('t.txt')",
    "html": "to_html('t.html'); result = len(open('t.html').read())",
    "sql": "to_sql('t', db := __import__('sqlite3').connect('t.db'));"
    " result = pd.read_sql('select * from t', db)",
    "parquet": "to_parquet('t.pq'); result = pd.read_parquet('t.pq')",
    "feather": "to_feather('t.f'); result = pd.read_feather('t.f')",
    "xml": "to_xml('t.xml', parser='etree'); result = pd.read_xml('t.xml', parser='etree')",
}
SNIPPETS = {
    **{f"pandas {name}": f"{TABLE}table.{code}" for name, code in ROUND_TRIPS.items()},
    "pandas zones": TABLE + "result = str(pd.Timestamp('2026-01-01', tz='Asia/Shanghai'))",
    "files": """
        import os, shutil, tempfile
        from pathlib import Path
        os.makedirs("out/deep"); Path("out/deep/a.txt").write_text("one")
        shutil.copy("out/deep/a.txt", "b.txt"); shutil.copy2("b.txt", "c.txt")
        shutil.copytree("out", "again"); shutil.move("c.txt", "again"); Path("b.txt").touch()
        shutil.unpack_archive(shutil.make_archive("all", "zip", "again"), "unpacked")
        shutil.rmtree("out"); shutil.disk_usage(".")
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as nameless:
            Path(folder, "x").write_bytes(b"x"); nameless.write(b"x")
        with tempfile.NamedTemporaryFile() as named:
            np.save(named, X); named.flush(); np.load(named.name, mmap_mode="r").sum()
        result = sorted(str(path) for path in Path().rglob("*.txt"))
    """,
    "numpy files": """
        np.savez_compressed("a.npz", X=X); np.savetxt("a.txt", X); X.tofile("a.bin")
        disk = np.memmap("m.bin", float, "w+", shape=3); disk[:] = 1; disk.flush()
        result = [np.load("a.npz")["X"], np.loadtxt("a.txt"), np.fromfile("a.bin").sum()]
    """,
    "asyncio and threads": """
        import asyncio, concurrent.futures as futures, getpass, logging, platform, uuid
        logging.basicConfig(filename="log.txt"); logging.error(platform.system()); uuid.uuid4()
        result = asyncio.run(asyncio.to_thread(sum, futures.ThreadPoolExecutor(2).map(abs, [-1])))
    """,
    "scipy": """
        from scipy import fft, integrate, interpolate, io, linalg, optimize, sparse, spatial, stats
        from scipy.cluster import hierarchy, vq
        io.savemat("x.mat", {"X": X}); sparse.save_npz("s.npz", sparse.csr_matrix(X))
        result = [
            optimize.minimize(optimize.rosen, X[0]).x, optimize.linprog([1], [[-1]], [-1]).x,
            integrate.quad(np.sin, 0, 1)[0], linalg.svdvals(X), abs(fft.fft(X, workers=-1)),
            stats.ttest_ind(X[:30], X[30:]).pvalue, spatial.KDTree(X).query(X, 2, workers=-1)[1],
            spatial.ConvexHull(X).volume, hierarchy.linkage(X), vq.kmeans(X, 2)[0],
            io.loadmat("x.mat")["X"], interpolate.CubicSpline([0, 1, 2], X[0])(0.5),
        ]
    """,
    "seaborn": """
        import matplotlib.pyplot as plt, pandas as pd, seaborn as sns
        table = pd.DataFrame(X, columns=list("abc")); sns.set_theme()
        sns.heatmap(table.corr(), annot=True); plt.title(r"$\\theta_0$")
        for kind in ("png", "pdf", "svg", "jpg"): plt.savefig(f"heat.{kind}")
        plt.figure(); result = sns.regplot(table, x="a", y="b").lines[0].get_xydata()
    """,
    "sklearn search": """
        import joblib
        from sklearn import datasets, ensemble, manifold, mixture, model_selection, neighbors
        forest = ensemble.RandomForestClassifier(5, n_jobs=-1)
        search = model_selection.GridSearchCV(forest, {"max_depth": [1, 2]}, cv=2, n_jobs=-1)
        joblib.dump(search.fit(*datasets.load_iris(return_X_y=True)), "model.joblib")
        result = [
            joblib.load("model.joblib").best_score_, mixture.GaussianMixture(2).fit(X).means_,
            neighbors.KNeighborsClassifier(algorithm="brute").fit(X, labels).predict(X),
            manifold.TSNE(perplexity=5, max_iter=250).fit_transform(X).shape,
        ]
    """,
    "torch step": """
        import torch
        from torch.utils.data import DataLoader, TensorDataset
        net = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))
        rows = TensorDataset(torch.tensor(X).float(), torch.tensor(labels))
        adam = torch.optim.Adam(net.parameters())
        for x, y in DataLoader(rows, 20, shuffle=True):
            adam.zero_grad(); torch.nn.functional.cross_entropy(net(x), y).backward(); adam.step()
        torch.save(net.state_dict(), "net.pt")
        picture = torch.nn.Conv2d(1, 1, 2)(torch.ones(1, 1, 3, 3))
        result = [torch.load("net.pt")["0.weight"].numpy(), picture.detach().numpy()]
    """,
}
NEEDS = {"pandas parquet": "pyarrow", "pandas feather": "pyarrow", "torch step": "torch"}


def estimator(name):
    return f"""
        from sklearn.base import is_classifier, is_clusterer
        from sklearn.utils import all_estimators
        from inspect import signature
        every = dict(all_estimators())
        kind = every[{name!r}]
        inner = every["Ridge" if "Regress" in {name!r} else "LogisticRegression"]()
        wants = [n for n, p in signature(kind).parameters.items() if p.default is p.empty]
        given = {{"estimator": inner, "estimators": [("a", inner)], "param_grid": {{}}}}
        wants += ["estimator"] * ("Chain" in {name!r} or "SelfTraining" in {name!r})
        model = kind(**{{n: given[n] for n in wants if n in given}})
        y = labels if is_classifier(model) else target
        if any(word in {name!r} for word in ("MultiTask", "MultiOutput", "Chain")):
            y = np.c_[y, y]
        X = X[:, 0] if {name!r} == "IsotonicRegression" else X
        if {name!r} in ("CCA", "PLSCanonical"):
            model.set_params(n_components=1)
        result = model.fit(X).labels_ if is_clusterer(model) else model.fit(X, y).predict(X)
    """


def snippets():
    from sklearn.utils import all_estimators

    found = all_estimators(["classifier", "regressor", "cluster"])
    every = SNIPPETS | {f"sklearn {name}": estimator(name) for name, _kind in found}
    return {name: code for name, code in every.items() if find_spec(NEEDS.get(name, "numpy"))}


def results(confinement, codes):
    """Each snippet's value or failure, as text."""
    sandbox, found = Sandbox(confinement, (), {}), {}
    for name, code in codes.items():
        text = "def f():\n" + indent(f"{DATA}{dedent(code)}\nreturn result\n", "    ")
        setup = Setup([Source("a.py", text)], {}, Limits(cpu_seconds=30), [], ["f"])
        session = Session(sandbox, libraries_to_preload(text), setup)
        found[name] = repr(session.ask(Step("call", "", ["f()"], ["f"], 1, b"}.", {}, ""))[0])
        session.close()
    sandbox.close()
    return found


def in_each_mode(codes):
    """Each mode is run in a process of its own, all at once."""
    program = (
        "import json, sys; from tests.sandbox.parity import results;"
        " json.dump(results(sys.argv[1], json.load(open(sys.argv[2]))), open(sys.argv[3], 'w'))"
    )
    modes = [
        ("off", []),
        ("required", []),
        ("required", without_system_call("unshare", errno.EPERM)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/codes", "w") as file:
            json.dump(codes, file)
        commands = [
            [*prefix, sys.executable, "-c", program, mode, f"{folder}/codes", f"{folder}/{n}"]
            for n, (mode, prefix) in enumerate(modes)
        ]
        assert [p.wait() for p in [subprocess.Popen(c, cwd=ROOT) for c in commands]] == [0, 0, 0]
        return [json.loads((ROOT / folder / str(n)).read_text()) for n in range(3)]


if __name__ == "__main__":
    codes = {name: code for name, code in snippets().items() if " ".join(sys.argv[1:]) in name}
    plain, *confined = in_each_mode(codes)
    differing = [name for name in codes if any(one[name] != plain[name] for one in confined)]
    failing = [name for name in codes if plain[name].startswith("Failure")]
    for name in differing + failing:
        print(name, *(found[name][:300] for found in (plain, *confined)), sep="\n  ")
    print(f"{len(codes)} snippets: {len(differing)} differ, and {len(failing)} fail unconfined.")
