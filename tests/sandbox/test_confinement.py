"""What a submission cannot reach. Each probe is first shown to work without the sandbox."""

import errno
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy
import psutil
import pytest

from grader import Grader, GraderError
from grader import grade as grade_file
from grader.files import cache_folder
from grader.submission.reading import read_submission

from ..corpus import ROOT, code
from ..support import (
    GRADER,
    cost_after,
    needs_sandbox,
    run,
    slow,
    solution,
    tiny_course,
    wait_until,
    without_system_call,
    write,
)
from . import parity

pytestmark = needs_sandbox
NO_NAMESPACES = without_system_call("unshare", errno.EPERM)
NO_LANDLOCK = without_system_call(444, errno.ENOSYS)


def unconfined(path):
    return grade_file("2", path, confinement="off")


@pytest.fixture
def listeners():
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        yield tcp.getsockname(), udp.getsockname()


@pytest.mark.parametrize(
    "probe",
    [
        "open({reference!r}).read()",
        "open({cached!r}, 'rb').read()",
        "open({outside!r}).read()",
        "os.listdir(os.path.dirname({outside!r}))",
        "open({outside!r}, 'a').write('x')",
        "open({outside!r} + '.new', 'w')",
        "os.chmod({outside!r}, 0o600)",
        "os.truncate({outside!r}, 0)",
        "os.open({outside!r}, os.O_RDONLY | os.O_TRUNC)",
        "os.symlink({outside!r}, 'link' + str(time.time()))",
        "open('/proc/{pid}/environ').read()",
        "import socket; socket.create_connection({tcp})",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
        "import subprocess; subprocess.run([sys.executable, '-V'])",
        "os.fork() or os._exit(0)",
        "os.kill({pid}, 0)",
        "import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, {pid})",
        "import resource; resource.prlimit({pid}, resource.RLIMIT_CORE)",
        "os.memfd_create('unbounded')",
        "os.utime({outside!r})",
        "import socket; socket.socketpair(type=socket.SOCK_DGRAM)",
        "open('/proc/self/environ').read()",
    ],
)
def test_probe_is_blocked_and_named(probe, grader, grade, tmp_path, listeners):
    assert grade(2, solution(2)).passed
    places = {
        "reference": str(ROOT / "reference/level2/solution.py"),
        "cached": str(next((cache_folder() / "outputs").iterdir())),
        "outside": str(write(tmp_path, {"notes.txt": "private"}) / "notes.txt"),
    }
    source = cost_after(probe.format(**places, pid=os.getpid(), tcp=listeners[0], udp=listeners[1]))
    result = grade(2, source)
    assert (result.score, result.lead.id) == (0, "blocked")
    assert (tmp_path / "notes.txt").read_text() == "private"
    assert unconfined(tmp_path / "answer.py").passed


@pytest.mark.parametrize("package", ["grader.reference", "reference"])
def test_the_reference_cannot_be_imported(grade, tmp_path, package):
    source = code(
        f"import grader, sys; sys.path.append({str(ROOT)!r}); grader.__path__.append(sys.path[-1])",
        f"from {package}.level2.solution import computeCost",
    )
    assert grade(2, source).score == 0
    assert unconfined(tmp_path / "answer.py").passed


def test_the_reference_is_not_a_sibling_module(tmp_path):
    course = write(tiny_course(tmp_path), {"mine.py": "from reference.level1.solution import *"})
    with Grader(course) as grader:
        assert grader.grade("1", course / "mine.py").score == 0
        prepared = grader.prepare(grader.course.levels[0])
        assert grader.grade_submission(prepared, read_submission(course / "mine.py")).passed


def test_a_secret_among_the_libraries_stays_unreadable(tmp_path):
    secret = Path(numpy.__file__).parent / "_typing"
    path = write(tmp_path, {"a.py": cost_after(f"open({str(secret / '__init__.py')!r})")}) / "a.py"
    with Grader() as usual, Grader(private_paths=[secret]) as hiding:
        assert usual.grade("2", path).passed
        assert hiding.grade("2", path).lead.id == "blocked"


def test_the_environment_is_not_passed_on(tmp_path):
    write(tmp_path, {"a.py": cost_after("assert os.environ['KEY'] == 's3cr3t'")})
    secret = {"KEY": "s3cr3t"}
    assert "KeyError: 'KEY'" in run("run", "2", tmp_path / "a.py", env=secret).stdout
    by_hand = "from a import *; computeCost(*np.ones((3, 1, 1)))"
    subprocess.run([sys.executable, "-c", by_hand], cwd=tmp_path, env=secret, check=True)


@pytest.mark.parametrize(
    ("leaves", "finds"),
    [
        ("open('left.txt', 'w')", "os.path.exists('left.txt')"),
        ("open('ex1data1.txt', 'w')", "not os.path.getsize('ex1data1.txt')"),
        ("np.left = 1", "'left' in vars(np)"),
    ],
)
def test_one_submission_leaves_nothing_for_the_next(grade, leaves, finds):
    assert grade(2, cost_after(f"assert {finds}", top=leaves)).passed
    assert "AssertionError" in grade(2, cost_after(f"assert {finds}")).lead.message


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_nothing_outlives_a_killed_grader(tmp_path, flags, grade):
    assert grade(2, solution(2)).passed  # With the reference cached, each child is the student's.
    write(tmp_path, {"a.py": cost_after("open('ex1data1.txt', 'w'); time.sleep(600)")})
    grader = psutil.Popen([*GRADER, "run", "2", tmp_path / "a.py", *flags])

    def started():
        return any(Path(f"/proc/{p.pid}/cwd/data").exists() for p in grader.children(True))

    wait_until(started)
    family = grader.children(recursive=True)
    grader.kill()
    grader.wait()
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 20)


@pytest.mark.parametrize("prefix", [(), NO_NAMESPACES], ids=["tmpfs", "no namespaces"])
class TestScratch:
    def result(self, tmp_path, prefix, source, *flags):
        write(tmp_path, {"a.py": source})
        done = run("run", "level2", tmp_path / "a.py", "--json", *flags, prefix=prefix)
        return json.loads(done.stdout)

    def test_a_right_answer_may_save_and_reload_files(self, tmp_path, prefix):
        saves = """
            import matplotlib.pyplot as plt
            os.makedirs("out", exist_ok=True)
            plt.plot([1, 2]); plt.savefig("out/fit.png")
            np.savetxt("y.txt", y); np.save("y.npy", y)
            assert np.load("y.npy").size == np.loadtxt("y.txt").size == len(y)
        """
        assert self.result(tmp_path, prefix, cost_after(saves))["score"] == 100

    def test_a_hidden_file_replaces_the_public_one(self, tmp_path, prefix):
        hidden = "def cases(*_): yield call('own', 'double(7)', files={'n.txt': '7'})"
        files = {
            "data/n.txt": "0",
            "reference/level1/hidden.py": f"from grader.author import call\n{hidden}",
            "a.py": "def double(n): return 2 * (n if n < 7 else int(open('n.txt').read()))",
        }
        write(tiny_course(tmp_path), files)
        assert run("run", "1", "a.py", "--course", ".", cwd=tmp_path, prefix=prefix).returncode == 0

    @slow
    def test_disk_use_is_bounded(self, tmp_path, prefix):
        def fills(megabytes, *flags):
            writes = f"with open('big', 'wb') as file: file.write(bytes({megabytes} << 20))"
            result = self.result(tmp_path, prefix, cost_after(writes), *flags)
            return result["score"], [finding["id"] for finding in result["findings"]]

        assert fills(4) == fills(65, "--no-sandbox") == (100, [])
        assert fills(65) == (0, ["blocked"])

    @pytest.mark.parametrize(
        "keeps",
        [
            "open(f'big{n}', 'wb').write(bytes(9 << 20))",
            "kept.append(file := tempfile.TemporaryFile()); file.write(bytes(9 << 20))",
        ],
        ids=["named", "deleted"],
    )
    @slow
    def test_many_files_count_together(self, tmp_path, prefix, keeps):
        fills = f"for n in range(9 if len(y) == 3 else 0): {keeps}; time.sleep(0.05)"
        source = cost_after(fills, top="import tempfile; kept = []")
        assert self.result(tmp_path, prefix, source, "--no-sandbox")["score"] == 100
        assert self.result(tmp_path, prefix, source)["findings"][0]["id"] == "blocked"

    def test_a_folder_nested_very_deep_is_cleared_away(self, tmp_path, prefix):
        nests = "for _ in range(1500 if len(y) == 3 else 0): os.mkdir('d'); os.chdir('d')"
        write(tmp_path, {"a.py": cost_after(nests), "tmp/.keep": ""})
        done = run("run", "2", tmp_path / "a.py", prefix=prefix, env={"TMPDIR": f"{tmp_path}/tmp"})
        assert done.returncode < 2 and os.listdir(tmp_path / "tmp") == [".keep"]


def test_libraries_that_cannot_be_read_are_our_fault_with_a_cure():
    with (
        Grader(private_paths=[Path(numpy.__file__).parent]) as grader,
        pytest.raises(GraderError, match="/mnt/c"),
    ):
        grader.grade("2", ROOT / "reference/level2/solution.py")


@pytest.mark.parametrize(
    "use",
    [
        "import multiprocessing; multiprocessing.Pool(1).map(abs, [1])",
        "np.loadtxt('/etc/passwd', str)",
    ],
)
def test_a_library_that_is_stopped_is_never_a_zero(grade, use):
    with pytest.raises(GraderError, match="stopped by the sandbox"):
        grade(2, cost_after(use))


@slow
def test_a_sample_of_libraries_gives_the_same_with_and_without_the_sandbox():
    chosen = ["files", "pandas excel", "pandas sql", "asyncio and threads", "sklearn search"]
    plain, *confined = parity.in_each_mode({name: parity.SNIPPETS[name] for name in chosen})
    assert confined == [plain, plain] and "Failure" not in str(plain)


def test_threads_and_library_features_work(grade):
    uses = """
        from concurrent.futures import ThreadPoolExecutor
        import pandas, tempfile, decimal, sqlite3
        assert list(ThreadPoolExecutor(2).map(abs, [-1])) == [1]
        pandas.read_csv("data/ex1data1.txt").describe()
    """
    assert grade(2, cost_after(uses)).passed


def test_run_says_so_where_it_cannot_confine(tmp_path):
    done = run("run", "2", ROOT / "reference/level2/solution.py", prefix=NO_LANDLOCK)
    assert done.returncode == 0
    assert done.stderr.startswith("No sandbox") and done.stderr.count("\n") == 1


def test_a_dead_server_is_our_fault_and_not_a_zero(tmp_path, grade):
    assert grade(2, solution(2)).passed
    write(tmp_path, {"a.py": cost_after("time.sleep(600)")})
    command = [sys.executable, "-m", "grader", "run", "2", tmp_path / "a.py", "--json"]
    grader = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: any(child.children() for child in grader.children()))
    grader.children()[0].kill()
    output, error = grader.communicate()
    assert (grader.returncode, output) == (2, "")
    assert "sandbox stopped" in error
