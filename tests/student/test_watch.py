"""`grader watch`, in a real terminal."""

import os
import shutil
import subprocess

import pytest

from ..lms.downloads import RIGHT_3
from ..support import GRADER, HALVED, run, slow, wait_until, write


@slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not on PATH")
def test_from_a_stub_through_a_named_mistake_to_a_pass(tmp_path):
    home = tmp_path / "work"
    run("start", home)

    def tmux(*words):
        command = ["tmux", "-u", "-S", tmp_path / "tmux", *words]
        return subprocess.run(command, capture_output=True, text=True, cwd=home).stdout

    def see(*texts):
        wait_until(lambda: all(text in tmux("capture-pane", "-p") for text in texts))

    tmux(
        "new-session",
        "-d",
        "-x",
        "80",
        "-y",
        "24",
        f"{' '.join(GRADER)} watch 3; echo ended $?; cat",
    )
    try:
        see("Gradient descent", "[unfilled]", "[h] hint")
        tmux("send-keys", "t")
        see("The task", "θⱼ ← θⱼ", "press t for more")
        tmux("send-keys", "t")
        see("twelve")
        tmux("send-keys", "h")
        see("Hint 1 of 3")
        write(home, {"level3.py": HALVED})
        see("FAILED  0/100", "[step-scaled]", "[q] quit")
        tmux("send-keys", "r")
        see("Wrote")
        assert "step-scaled" in (home / "reports/level3.html").read_text()
        (write(home, {".swap": RIGHT_3}) / ".swap").replace(home / "level3.py")
        see("PASSED  100/100", "░░█░")
        tmux("send-keys", "n")
        see("The full model")
        tmux("send-keys", "p")
        see("PASSED  100/100")
        tmux("send-keys", "q")
        see("ended 0")
    finally:
        tmux("kill-server")


def test_a_terminal_that_states_no_size(tmp_path):
    pty = pytest.importorskip("pty")
    run("start", tmp_path)
    ours, theirs = pty.openpty()
    watch = subprocess.Popen(
        [*GRADER, "watch", "2"],
        cwd=tmp_path,
        stdin=theirs,
        stdout=theirs,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(theirs)
    screen = b""
    while b"[q] quit" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, b"q")
    assert watch.wait() == 0 and b"[unfilled]" in screen
    assert b"\x1b[6n" not in screen  # A question that it never answers would be waited for.
