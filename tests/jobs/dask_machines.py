"""A real Dask scheduler and its workers, each a process of its own, on loopback."""

import json
import os
import subprocess
import sys

from ..support import wait_until


class Machines:
    def __init__(self, folder, env=None, protocol="tcp"):
        self.folder, self.env, self.protocol = folder, env or {}, protocol
        self.processes = {}
        file = folder / "scheduler.json"
        file.unlink(missing_ok=True)
        flags = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        self._start("scheduler", "scheduler", flags)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, name, kind, flags, prefix=(), env=None):
        (home := self.folder / "machines" / name).mkdir(parents=True, exist_ok=True)
        usual = ["--host", "127.0.0.1", "--protocol", self.protocol, "--no-dashboard"]
        with (home / "log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [*prefix, sys.executable, "-m", f"distributed.cli.dask_{kind}", *usual, *flags],
                cwd=home,
                env=os.environ | self.env | (env or {}),
                stderr=log,
            )
        return home / "log"

    def add(self, name, threads=1, **how):
        flags = [self.address, "--name", name, "--nthreads", str(threads), "--no-nanny"]
        flags += ["--local-directory", ".", "--dashboard-address", "127.0.0.1:0"]
        log = self._start(name, "worker", flags, **how)
        wait_until(lambda: "Registered to" in log.read_text())

    def kill(self, name):
        with self.processes.pop(name) as process:
            process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        for name in list(self.processes):
            self.kill(name)
