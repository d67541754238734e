"""Make the Linux system calls that Python's standard library lacks."""

import ctypes
import os
import signal

from grader.runtime.protocol import MAX_FILES
from grader.sandbox import WORK_DIR_NAME

_libc = ctypes.CDLL(None, use_errno=True)
# These are looked up once, here, and not again in every child.
_prctl = _libc.prctl
_capset = _libc.capset
_socket = _libc.socket

# These have the names and values of the kernel's headers.
_AF_UNIX = 1
_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_LINUX_CAPABILITY_VERSION_3 = 0x20080522
_MNT_DETACH = 2
_MS_RDONLY = 1
_MS_NOSUID = 2
_MS_NODEV = 4
_MS_NOEXEC = 8
_MS_REMOUNT = 32
_PR_SET_PDEATHSIG = 1
_SOCK_STREAM = 1

# The two arguments of `capset`: a header that means the calling process, and empty sets.
_capability_header = (ctypes.c_uint32 * 2)(_LINUX_CAPABILITY_VERSION_3, 0)
_no_capabilities = (ctypes.c_uint32 * 6)()


def enter_private_mounts(folder: str) -> None:
    """Give this process mounts of its own, and make `folder` a read-only parent of `work/`."""
    user = os.geteuid()
    group = os.getegid()
    _raise_on_error(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))

    # Keep the same user and group inside the new namespace.
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in settings.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)

    mount_tmpfs(folder, megabytes=1)
    os.mkdir(f"{folder}/{WORK_DIR_NAME}")
    _raise_on_error(_libc.mount(None, os.fsencode(folder), None, _MS_REMOUNT | _MS_RDONLY, None))


def mount_tmpfs(folder: str, megabytes: int) -> None:
    """Mount an empty file system in memory, with a limited size and number of files."""
    options = f"size={megabytes}m,nr_inodes={MAX_FILES}".encode()
    flags = _MS_NOSUID | _MS_NODEV | _MS_NOEXEC
    _raise_on_error(_libc.mount(b"tmpfs", os.fsencode(folder), b"tmpfs", flags, options))


def unmount(folder: str) -> None:
    """Unmount a folder, even if it is still in use."""
    _raise_on_error(_libc.umount2(os.fsencode(folder), _MNT_DETACH))


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends."""
    _raise_on_error(_prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0))


def drop_capabilities() -> None:
    """Give up every capability that this process has as root, or in its own namespace."""
    _raise_on_error(_capset(_capability_header, _no_capabilities))


def can_open_socket() -> bool:
    """Return whether the kernel gives this process a socket."""
    descriptor = _socket(_AF_UNIX, _SOCK_STREAM, 0)
    if descriptor < 0:
        return False
    os.close(descriptor)
    return True


def _raise_on_error(status: int) -> None:
    if status:
        error_number = ctypes.get_errno()
        raise OSError(error_number, os.strerror(error_number))
