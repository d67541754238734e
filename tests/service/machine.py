"""A small machine that is set up as docs/service.md says, with a real systemd as its PID 1.

It has its own users, processes, network, mounts and control group, and this machine's programs.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ..corpus import ROOT
from ..support import wait_until, write

EXAMPLES = ROOT / "docs/examples/service"
UNITS = ("grader.service", "grader-backup.service", "grader-backup.timer")
# The account `grader` may not be able to read the tests' own Python.
PYTHON = Path("/usr/bin", f"python3.{sys.version_info.minor}")
ACCOUNT_ID = 4321
NAMESPACES = "--pid --mount --net --uts --ipc --cgroup"


def own_control_group():
    """Return the folder of this process's control group, or skip if systemd cannot boot here."""
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("only root can boot systemd in a namespace")
    for program in ("/lib/systemd/systemd", "unshare", "nsenter", "setpriv", "curl", PYTHON):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    if subprocess.run(f"unshare -rf {NAMESPACES} --mount-proc true".split()).returncode:
        pytest.skip("needs user namespaces")
    own_path = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    for mount in psutil.disk_partitions(all=True):
        if mount.fstype == "cgroup2" and os.access(Path(mount.mountpoint, own_path), os.W_OK):
            return Path(mount.mountpoint, own_path)
    pytest.skip("needs a control group that it can write to")


class Machine:
    """Its disk is `folder`, so that this machine's `folder/var` is its `/var`."""

    def __init__(self, folder):
        self.folder = folder
        self._parent_group = own_control_group()
        self._process = None
        self._install_grader()
        self._install_system()

    def _install_grader(self):
        packages = self.folder / "opt/grader/lib" / PYTHON.name / "site-packages"
        shutil.copytree(ROOT / "grader", packages / "grader")
        for name in ("levels", "reference", "data", "templates"):
            shutil.copytree(ROOT / name, packages / "grader" / name)
        write(packages, {"libraries.pth": "/opt/libraries\n"})
        command = "#!/opt/grader/bin/python\nfrom grader.cli import main\nmain()\n"
        files = {"pyvenv.cfg": "home = /usr/bin\n", "bin/grader": command}
        write(self.folder / "opt/grader", files)
        (self.folder / "opt/grader/bin/grader").chmod(0o755)
        (self.folder / "opt/grader/bin/python").symlink_to(PYTHON)

    def _install_system(self):
        account = f"grader:x:{ACCOUNT_ID}:{ACCOUNT_ID}::/var/lib/grader:/usr/sbin/nologin"
        files = {
            "etc/passwd": f"root:x:0:0::/root:/bin/sh\n{account}\n",
            "etc/group": f"root:x:0:\ngrader:x:{ACCOUNT_ID}:\n",
            "etc/machine-id": f"{os.urandom(16).hex()}\n",
            "units/sysinit.target": "[Unit]\n",
            "units/basic.target": "[Unit]\n",
            "units/timers.target": "[Unit]\n",
            "units/multi-user.target": "[Unit]\nWants=timers.target\n",
            # This machine has no journal.
            "units/service.d/output.conf": "[Service]\nStandardOutput=append:/var/output.txt\n",
        }
        write(self.folder, files)
        for name in UNITS:
            shutil.copy(EXAMPLES / name, self.folder / "units")
            # This is what `systemctl enable` does.
            target = (EXAMPLES / name).read_text().partition("WantedBy=")[2].strip()
            if target:
                (self.folder / f"units/{target}.wants").mkdir()
                (self.folder / f"units/{target}.wants/{name}").symlink_to(f"../{name}")
        for name in ("dev", "opt/libraries", "var/tmp", "var/lib/grader", "var/backups/grader"):
            (self.folder / name).mkdir(parents=True)
        for name in ("var/lib/grader", "var/backups/grader"):
            os.chown(self.folder / name, ACCOUNT_ID, ACCOUNT_ID)

    def boot(self):
        self._group = Path(tempfile.mkdtemp(prefix="grader-test-", dir=self._parent_group))
        self._group.chmod(0o755)
        # The shell waits until its users are mapped and it is in its control group.
        unshare = f"setpriv --pdeathsig KILL unshare {NAMESPACES} --kill-child --mount-proc"
        script = f'echo && read go && exec {unshare} sh "$@"'
        arguments = [Path(__file__).with_name("boot.sh"), sysconfig.get_path("purelib")]
        self._process = subprocess.Popen(
            ["unshare", "--user", "sh", "-c", script, "sh", *arguments],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._process.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{self._process.pid}/{name}").write_text("0 0 65536")
        (self._group / "cgroup.procs").write_text(str(self._process.pid))
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        wait_until(self._find_systemd)
        wait_until(lambda: self.run("systemctl", "show", check=False))

    def _find_systemd(self):
        assert self._process.poll() is None, "The machine did not boot."
        for child in psutil.Process(self._process.pid).children():
            if child.name() == "systemd":
                self._systemd_id = child.pid
                return True
        return False

    def kill(self):
        """Kill all of the machine's processes at once."""
        if not self._process:
            return
        with self._process:
            self._process.kill()
        self._process = None
        wait_until(self._remove_group)

    def _remove_group(self):
        with suppress(OSError):  # A process has not ended yet.
            for path, _folders, _files in os.walk(self._group, topdown=False):
                os.rmdir(path)
        return not self._group.exists()

    def run(self, *command, check=True):
        """Run a command as the machine's root, and return its output."""
        enter = ["nsenter", "--all", "--target", str(self._systemd_id)]
        done = subprocess.run(
            [*enter, *command], capture_output=True, text=True, env={"PATH": os.defpath}
        )
        assert not (check and done.returncode), done.stdout + done.stderr + self.output()
        return done.stdout.strip()

    def output(self):
        """Return all that the services have printed."""
        path = self.folder / "var/output.txt"
        return path.read_text() if path.exists() else ""

    def show(self, name, unit="grader.service"):
        return self.run("systemctl", "show", unit, "--value", "--property", name)

    def ask(self, path, code, body=None, method="POST"):
        command = ["curl", "-sS", "--fail-with-body", "-H", f"Authorization: Bearer {code}"]
        if body:
            command += ["-X", method, "--data-binary", json.dumps(body)]
        return self.run(*command, f"http://127.0.0.1:8000{path}")

    def wait_until_serving(self):
        wait_until(lambda: self.show("SubState") == "running", 300)
        assert json.loads(self.ask("/health", "")) == {"status": "ok"}
