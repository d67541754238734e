"""A child's working folder, and the two ways of bounding what it writes there."""

import builtins
import io
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

from grader.sandbox import linux


class Scratch:
    """A fresh tmpfs for each child, where user namespaces work.

    Elsewhere it is a folder on disk, in which the child can create nothing.
    """

    def __init__(self, root: str, private_mounts: bool) -> None:
        self.root = root
        self.folder = f"{root}/work"
        self.in_memory = private_mounts and _succeeds(lambda: linux.enter_private_mounts(root))
        if self.in_memory:
            linux.enter_private_mounts(root)
        elif not private_mounts:
            os.chmod(root, 0o711)  # The child will be another user.

    def open(self, megabytes: int) -> None:
        if self.in_memory:
            linux.mount_memory(self.folder, megabytes)
        else:
            os.mkdir(self.folder, 0o755)

    def close(self) -> None:
        if self.in_memory:
            linux.unmount(self.folder)
        else:
            shutil.rmtree(self.folder)

    def remove(self) -> None:
        if self.in_memory:
            linux.unmount(self.root)
        shutil.rmtree(self.root, ignore_errors=True)

    def lend_spare_files(self, count: int) -> None:
        """Back each file that the student creates with one made beforehand."""
        spares = [f"{self.folder}/.spare{number}" for number in range(count)]
        for spare in spares:
            os.close(os.open(spare, os.O_CREAT, 0o666))
        lent: dict[str, str] = {}
        real_open = io.open

        def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            if not isinstance(file, int):
                path = os.path.abspath(os.fsdecode(file))
                is_new = path.startswith(f"{self.folder}/") and not os.path.exists(path)
                if is_new and "r" not in mode:
                    if path not in lent:
                        lent[path] = spares.pop() if spares else os.devnull
                    mode = mode.replace("x", "w")
                file = lent.get(path, file)
            return real_open(file, mode, *args, **kwargs)

        builtins.open = io.open = open_file
        # np.savetxt and np.loadtxt took their own copy of `open` when NumPy was imported.
        sys.modules["numpy.lib._datasource"]._file_openers._file_openers[None] = open_file
        for name in ("stat", "access"):
            setattr(os, name, _redirected(getattr(os, name), lent))
        os.mkdir = lambda *args, **kwargs: None


def _redirected(inspect: Callable[..., Any], lent: dict[str, str]) -> Callable[..., Any]:
    def wrapper(path: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(path, int):
            path = lent.get(os.path.abspath(os.fsdecode(path)), path)
        return inspect(path, *args, **kwargs)

    return wrapper


def _succeeds(action: Callable[[], None]) -> bool:
    """Try it in a throwaway process: Ubuntu lets one into a namespace and then refuses mounts."""
    if (pid := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0
