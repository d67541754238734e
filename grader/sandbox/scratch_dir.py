"""A child's working folder."""

import builtins
import io
import os
import shutil
from collections.abc import Callable
from typing import Any

from grader.sandbox import linux_syscalls


class ScratchDir:
    """A fresh tmpfs for each child, where user namespaces work.

    Elsewhere it is a folder on disk, whose size the grader samples.
    """

    def __init__(self, root: str, private_mounts: bool) -> None:
        self.root = root
        self.folder = f"{root}/work"
        self.in_memory = private_mounts and _succeeds(
            lambda: linux_syscalls.enter_private_mounts(root)
        )
        if self.in_memory:
            linux_syscalls.enter_private_mounts(root)
        else:
            os.mkdir(self.folder, 0o700)
        if not private_mounts:
            os.chmod(root, 0o711)  # The child will be another user.

    def open(self, megabytes: int) -> None:
        if self.in_memory:
            linux_syscalls.mount_memory(self.folder, megabytes)

    def close(self) -> None:
        if self.in_memory:
            linux_syscalls.unmount(self.folder)
            return
        for entry in os.scandir(self.folder):
            try:
                shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)
            except (OSError, RecursionError):  # Nested very deep, or made unreadable.
                os.spawnv(os.P_WAIT, "/bin/chmod", ["chmod", "-R", "u+rwx", entry.path])
                os.spawnv(os.P_WAIT, "/bin/rm", ["rm", "-rf", entry.path])

    def remove(self) -> None:
        if self.in_memory:
            linux_syscalls.unmount(self.root)
        shutil.rmtree(self.root, ignore_errors=True)

    def excuse_modes_and_times(self) -> None:
        """`shutil.copy` sets both. Landlock cannot keep those calls to our folder, so the kernel
        refuses them all, and inside the folder they are passed over."""

        def excusing(change: Callable[..., None]) -> Callable[..., None]:
            def wrapper(path: Any, *args: Any, **kwargs: Any) -> None:
                if isinstance(path, int) or not os.path.realpath(path).startswith(self.folder):
                    change(path, *args, **kwargs)
                os.stat(path)

            return wrapper

        for name in ("chmod", "utime"):
            setattr(os, name, excusing(getattr(os, name)))


def mend_opening(own_maps: int) -> None:
    """scikit-learn looks for its BLAS in a file that the child opened before /proc was shut.
    And writing to a data file that is only linked makes a file in its place."""
    real_open = io.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if isinstance(file, str) and file == "/proc/self/maps":
            os.lseek(file := os.dup(own_maps), 0, os.SEEK_SET)
        elif "w" in mode and isinstance(file, str | os.PathLike) and os.path.islink(file):
            os.unlink(file)
        return real_open(file, mode, *args, **kwargs)

    builtins.open = io.open = open_file


def _succeeds(action: Callable[[], None]) -> bool:
    """Try it in a throwaway process: Ubuntu lets one into a namespace and then refuses mounts."""
    if (pid := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0
