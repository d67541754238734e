"""The Linux calls that Python's standard library lacks."""

import ctypes
import os
import signal

from grader.runtime.protocol import MAX_FILES

_libc = ctypes.CDLL(None, use_errno=True)
# Looked up once, here, and not again in every child.
_prctl, _capset, _socket = _libc.prctl, _libc.capset, _libc.socket
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_NOSUID_NODEV_NOEXEC, _MS_REMOUNT, _MNT_DETACH = 1, 0b1110, 32, 2
_PR_SET_PDEATHSIG = 1
_capability_header = (ctypes.c_uint32 * 2)(0x20080522, 0)
_no_capabilities = (ctypes.c_uint32 * 6)()


def _checked(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_private_mounts(folder: str) -> None:
    """Give this process mounts of its own, and make `folder` a read-only home for `work/`."""
    user, group = os.geteuid(), os.getegid()
    _checked(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    mount_memory(folder, megabytes=1)
    os.mkdir(f"{folder}/work")
    _checked(_libc.mount(None, os.fsencode(folder), None, _MS_REMOUNT | _MS_RDONLY, None))


def mount_memory(folder: str, megabytes: int) -> None:
    options = f"size={megabytes}m,nr_inodes={MAX_FILES}".encode()
    path = os.fsencode(folder)
    _checked(_libc.mount(b"tmpfs", path, b"tmpfs", _MS_NOSUID_NODEV_NOEXEC, options))


def unmount(folder: str) -> None:
    _checked(_libc.umount2(os.fsencode(folder), _MNT_DETACH))


def die_with_parent() -> None:
    _checked(_prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0))


def drop_capabilities() -> None:
    _checked(_capset(_capability_header, _no_capabilities))


def can_open_socket() -> bool:
    descriptor = _socket(1, 1, 0)
    if descriptor >= 0:
        os.close(descriptor)
    return bool(descriptor >= 0)
