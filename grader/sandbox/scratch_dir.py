"""Give each child of a fork server an empty working folder."""

import os
import shutil

from grader.sandbox import WORK_DIR_NAME, mounts_and_capabilities


class ScratchDir:
    """A fork server's scratch folder, `root`, which holds its children's `work_dir`.

    Where user namespaces work, `work_dir` is a fresh tmpfs for each child. Elsewhere it is a folder
    on disk, whose size the grader samples.
    """

    def __init__(self, root: str, *, uses_landlock: bool) -> None:
        self.root = root
        self.work_dir = f"{root}/{WORK_DIR_NAME}"
        self.is_in_memory = uses_landlock and _can_enter_private_mounts(root)
        if self.is_in_memory:
            mounts_and_capabilities.enter_private_mounts(root)
        else:
            os.mkdir(self.work_dir, 0o700)
        if not uses_landlock:
            os.chmod(root, 0o711)  # The child will be another user.

    def open(self, megabytes: int) -> None:
        """Get the working folder ready for a child. Only a tmpfs is limited to `megabytes` here."""
        if self.is_in_memory:
            mounts_and_capabilities.mount_tmpfs(self.work_dir, megabytes)

    def close(self) -> None:
        """Remove all that a child has left in the working folder."""
        if self.is_in_memory:
            mounts_and_capabilities.unmount(self.work_dir)
            return
        for entry in os.scandir(self.work_dir):
            _remove_entry(entry)

    def remove(self) -> None:
        """Remove the whole scratch folder. If that fails, the grader tries again."""
        if self.is_in_memory:
            mounts_and_capabilities.unmount(self.root)
        shutil.rmtree(self.root, ignore_errors=True)


def _remove_entry(entry: os.DirEntry[str]) -> None:
    try:
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry)
        else:
            os.unlink(entry)
    except (OSError, RecursionError):
        # The child nested folders very deep, or made one unreadable. These programs can cope.
        os.spawnv(os.P_WAIT, "/bin/chmod", ["chmod", "-R", "u+rwx", entry.path])
        os.spawnv(os.P_WAIT, "/bin/rm", ["rm", "-rf", entry.path])


def _can_enter_private_mounts(root: str) -> bool:
    """Return whether private mounts work here, by trying them in a throwaway process.

    Ubuntu lets a process into a namespace and then refuses its mounts, and there is no way back.
    """
    pid = os.fork()
    if pid == 0:
        try:
            mounts_and_capabilities.enter_private_mounts(root)
            os._exit(0)
        finally:
            os._exit(1)  # The exit status reports any error.
    _pid, wait_status = os.waitpid(pid, 0)
    return wait_status == 0
