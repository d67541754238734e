"""What the server promises."""

import json
import shutil
import ssl
import stat
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from grader.server import route_helpers

from ..lms.downloads import RIGHT_2, WRONG_2, batch, table, totals
from ..support import needs_sandbox, run, slow, solution, wait_until, write

pytestmark = needs_sandbox
RIGHT, WRONG = "def double(n): return n + n  # Ann's secret", "def double(n): return n"
ENDLESS = "def double(n):\n    while True: pass"
BUNDLED = ("--out", "out", "--roster", "roster.csv")


def test_no_address_leads_to_another_file(serve):
    served = serve()
    codes = served.codes
    for path in (
        "/static/../base.html",
        "/static/..%2f..%2fx.js",
        "/editor/0/vs/x",
        "/out/store.sqlite",
    ):
        assert served.ask(path, codes["02"]).status == 404
    assert served.ask(f"{route_helpers.EDITOR_PATH}/../__init__.py").status == 404


@slow
def test_the_api_answers_as_run_does_and_the_best_attempt_counts(serve, tmp_path):
    served = serve("--level", "2", base=BUNDLED)
    code = served.codes["01"]
    write(tmp_path, {"a.py": WRONG_2})
    assert served.evaluate(code.lower().replace("-", " "), "level2", RIGHT_2).json["score"] == 100
    by_hand = json.loads(run("run", "2", "a.py", "--json", cwd=tmp_path).stdout)
    assert served.evaluate(code, "level2", WRONG_2).json == by_hand
    assert served.evaluate(code, "level3", RIGHT_2).status == 404
    run("export", "out", "--to", "blackboard", cwd=tmp_path)
    assert [row["level2"] for row in table(tmp_path / "out/blackboard.csv")] == ["100", "", ""]
    write(tmp_path / "class", {"02/level2.py": RIGHT_2, "01/level2.py": WRONG_2})
    assert totals(batch(tmp_path)) == {"01": "100", "02": "100", "03": "0"}
    write(tmp_path, {"out/adjustments.csv": "id,change,comment\n02,-5,Untidy"})
    wait_until(lambda: "Untidy" in served.ask("/feedback", served.codes["02"]).text)
    assert "02,Bob Birch,95,95" in served.ask("/teacher/grades.csv", served.codes["teacher"]).text


@slow
def test_a_kill_loses_nothing_and_waiting_work_keeps_its_time(serve, tmp_path):
    served = serve("--jobs", "1")
    codes, slow = served.codes, "import time\ndef double(n): time.sleep(0.3); return 2 * n"
    assert served.ask("/api/levels/1/draft", codes["02"], {"code": "typed"}, "PUT").status == 200
    assert served.evaluate(codes["01"], 1, slow, wait=False).status == 202
    served.kill()
    assert "01 Ann" in run("export", "out", "--to", "canvas", cwd=tmp_path).stderr
    served.flags = ["--out", "out", "--roster", "roster.csv"]  # The course is remembered.
    (tmp_path / "out/sign-in.csv").unlink()
    with (tmp_path / "roster.csv").open("a") as roster:
        roster.write("04,Dee\n")
    served.flags += ["--due", f"{datetime.now():%Y-%m-%d %H:%M:%S}", "--late-penalty", "50"]
    served.start()
    assert list(served.codes) == ["04", "teacher"]
    assert stat.S_IMODE((tmp_path / "out/sign-in.csv").stat().st_mode) == 0o600
    assert served.ask("/api/levels/1/draft", codes["02"]).json["code"] == "typed"
    wait_until(lambda: ",100,100," in served.ask("/teacher/grades.csv", codes["teacher"]).text)
    assert not any(
        codes["01"].encode() in path.read_bytes() for path in tmp_path.glob("out/*.sqlite*")
    )
    served.kill()
    assert run("batch", "--out", "out", "--course", "course", cwd=tmp_path).returncode == 0
    assert table(tmp_path / "out/grades.csv")[0]["total"] == "100"


@slow
def test_a_slow_answer_keeps_its_grade_and_holds_nobody_up(serve, tmp_path):
    cases = "from grader.author import *\ndef cases(d): yield call('c', 'double(1)')"
    write(tmp_path, {"course/levels/level1/level.py": cases})
    served = serve("--jobs", "1")
    ann, bob = served.codes["01"], served.codes["02"]
    loops = [served.evaluate(ann, 1, f"{ENDLESS} # {n}", wait=False) for n in range(3)]
    assert [reply.status for reply in loops] == [202, 202, 202]
    assert served.evaluate(bob, 1, "import time\ntime.sleep(0.6)\n" + RIGHT).json["score"] == 100
    assert served.ask("/api/attempts/3", ann).status == 202


@slow
def test_limits_are_stated(serve):
    served = serve()
    code = served.codes["01"]
    for size in (300 << 10, 2 << 20):
        refused = served.evaluate(code, 1, "#" * size)
        assert refused.status == 413 and "256 KB" in refused.json["error"]
    for body in ("{", '{"code": 1}', b'{"code": "\xff"}', '{"code": "\\ud800"}'):
        assert served.ask("/api/levels/1/attempts", code, body).status == 400
    assert served.evaluate(code, 1, "\0").status == 422
    statuses = [served.evaluate(code, 1, RIGHT).status for _ in range(121)]
    assert statuses == [200] * 120 + [429]
    with ThreadPoolExecutor(4) as pool:
        assert 429 in set(
            pool.map(lambda _n: served.ask("/api/levels/1/draft", code).status, range(500))
        )
    assert served.evaluate(served.codes["02"], 1, RIGHT).status == 200


def test_a_fault_of_ours_is_shown_as_that_and_is_made_good(serve, tmp_path):
    served = serve("--jobs", "1")
    code = served.codes["01"]
    next(tmp_path.glob("out/.courses/*/reference/level1/solution.py")).unlink()
    failed = served.evaluate(code, 1, RIGHT)
    assert failed.status == 503 and "not your fault" in failed.json["error"]
    assert "01,Ann <b>Ash,,," in served.ask("/teacher/grades.csv", served.codes["teacher"]).text
    served.kill()
    served.start()
    wait_until(
        lambda: ",100,100," in served.ask("/teacher/grades.csv", served.codes["teacher"]).text
    )


def test_levels_open_in_order(serve):
    served = serve("--in-order", "--level", "2", "--level", "3", base=BUNDLED)
    code = served.codes["01"]
    assert served.ask("/levels/level3", code).status == served.evaluate(code, 3, "").status == 403
    served.evaluate(code, 2, RIGHT_2)
    assert served.evaluate(code, 3, solution(3)).json["score"] == 100


def test_a_batchs_results_can_be_served_only_to_read(serve, tmp_path):
    write(tmp_path / "class", {"1001-Ann/level2.py": WRONG_2, "1002-Bob/level2.py": RIGHT_2})
    batch(tmp_path)
    served = serve("--read-only", base=("--out", "out"))
    page = served.ask("/feedback", code := served.codes["1001"]).text
    assert "missing-half" in page and "Bob" not in page
    assert served.evaluate(code, 2, RIGHT_2).status == 403


def test_a_workspace_needs_its_token_and_its_own_host(serve):
    served = serve(base=("work",))
    token = served.address.partition("token=")[2]
    assert served.evaluate(None, 2, RIGHT_2).status == served.evaluate("x", 2, "").status == 401
    assert served.evaluate(token, 2, RIGHT_2).json["score"] == 100
    for header in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        assert served.ask("/levels/level1", token, headers=header).status == 403
    cookie = served.ask(f"/?token={token}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite" in cookie
    signed_in = {"Cookie": cookie.partition(";")[0]}
    assert served.ask("/levels/level1", headers=signed_in).status == 200
    assert served.ask("/api/levels/1/draft", None, {"code": ""}, "PUT", signed_in).status == 403


@slow
def test_beyond_loopback_it_needs_encryption_or_leave(serve, tmp_path):
    refused = run("serve", "work", "--host", "0.0.0.0", cwd=tmp_path)
    assert refused.returncode == 2 and "--plain-http" in refused.stderr
    proxied = serve("--proxy", "https://grader.example.edu")
    reply = proxied.ask("/sign-in", headers={"Host": "grader.example.edu"})
    assert reply.status == 200 and "Secure" in reply.headers["Set-Cookie"]
    assert "Another server" in run("serve", *proxied.flags, "--port", "0", cwd=tmp_path).stderr
    proxied.kill()
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout k -out c -subj /CN=x"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    address = serve("--certificate", "c", "--key", "k").address
    trusting = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=tmp_path / "c")
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
    assert address.startswith("https") and opener.open(f"{address}sign-in").status == 200


def test_a_malformed_origin_is_refused(serve):
    assert serve().ask("/sign-in", headers={"Origin": "http://["}).status == 403
