"""What a confined child may do. The only module that uses landlockpy and seccompy."""

# ruff: noqa: E402
import ctypes
import errno
import fcntl
import glob
import os
import sys
import termios
from collections.abc import Iterator
from contextlib import suppress
from socket import AF_UNIX, SOCK_STREAM
from types import SimpleNamespace

# Both libraries use ctypes.util only to look for libc, and do without an answer. It runs ldconfig
# and brings in threading and random, whose fork handlers would then run in every child.
sys.modules["ctypes.util"] = ctypes.util = SimpleNamespace(find_library=lambda _name: None)  # type: ignore[assignment]
import landlockpy
import seccompy
from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter

HAS_LANDLOCK, HAS_SECCOMP = landlockpy.supported(), seccompy.supported()
del sys.modules["ctypes.util"], ctypes.util

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
_REWRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_RESHAPE = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
_SYSTEM_LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"]
_SYSTEM_DATA = [
    "/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/usr/share/zoneinfo",
    "/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/matplotlib", "/etc/mime.types",
    "/etc/httpd/mime.types", "/etc/httpd/conf/mime.types", "/etc/apache/mime.types",
    "/etc/apache2/mime.types", "/usr/local/etc/mime.types", "/etc/os-release", "/proc/cpuinfo",
    "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu",
]  # fmt: skip
_SYSTEM_CALLS = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 ftruncate fsync fdatasync
    fstat stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask
    mmap munmap mremap mprotect madvise brk futex set_robust_list rseq
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    alarm setitimer getitimer
    poll ppoll select pselect6 pause sched_yield sched_getaffinity getrandom sysinfo uname
    getpid getppid gettid getuid geteuid getgid getegid exit exit_group
    sendfile copy_file_range flock msync statfs fstatfs fchdir pipe pipe2 eventfd2
    epoll_create1 epoll_ctl epoll_wait epoll_pwait sendto recvfrom getsockname shutdown
""".split()  # noqa: SIM905
_CLONE_THREAD = 0x10400  # With CLONE_FILES, so that all open files are in the one table.


def file_rules(libraries: list[str], hidden: list[str], scratch: str) -> Ruleset:
    """Read the libraries, except what is `hidden` among them; write only in `scratch`."""
    roots = [*libraries, *_SYSTEM_LIBRARIES, f"{sys.base_prefix}/lib"]
    # Every installed copy of the grader carries the bundled course's solutions.
    copies = [f"{library}/grader" for library in libraries]
    for root in roots:
        copies += glob.glob(f"{glob.escape(root)}/python*/*-packages/grader")
    secrets = {os.path.realpath(path) for path in hidden + copies if os.path.exists(path)}
    rules = Ruleset()
    for root in {os.path.realpath(root) for root in roots + _SYSTEM_DATA}:
        for path, access in _around(root, secrets):
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, access)
    rules.allow_path(os.devnull, AccessFS.READ_FILE | _REWRITE)
    rules.allow_path(scratch, _READ | _REWRITE | _RESHAPE | AccessFS.REFER)
    return rules


def _around(path: str, secrets: set[str]) -> Iterator[tuple[str, AccessFS]]:
    """Landlock can only allow, so a secret is left out by allowing each of its neighbours."""
    if path in secrets:
        return
    inside = {secret for secret in secrets if secret.startswith(f"{path}/")}
    if not inside:
        yield path, _READ if os.path.isdir(path) else AccessFS.READ_FILE
        return
    yield path, AccessFS.READ_DIR
    for entry in os.scandir(path):
        if not entry.is_symlink():  # Its target is allowed, or not, in its own right.
            yield from _around(entry.path, inside)


def system_call_filter() -> Filter:
    """An allowlist: no network, processes, signals, links, modes or anonymous files."""
    calls = Filter(default=Action.ERRNO | errno.EPERM)
    for name in _SYSTEM_CALLS:
        with suppress(ValueError):  # Arm lacks the older ones.
            calls.allow(name)
    for name, flags in (("openat", 2), ("open", 1)):
        with suppress(ValueError):
            # Before its third version, Landlock misses a truncating open that is not for writing.
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                truncating = _masked(flags, os.O_TRUNC | mode, os.O_TRUNC | os.O_ACCMODE)
                calls.errno(name, errno.EACCES, args=truncating)
            # Python then makes its temporary file with a name, as on any file system.
            calls.errno(name, errno.EOPNOTSUPP, args=_masked(flags, os.O_TMPFILE, os.O_TMPFILE))
            calls.allow(name)
    # Not F_SETOWN, which has the kernel send signals on one's behalf.
    for command in "GETFD SETFD GETFL SETFL DUPFD DUPFD_CLOEXEC GETLK SETLK".split():  # noqa: SIM905
        calls.allow("fcntl", args={1: getattr(fcntl, f"F_{command}")})
    # asyncio wakes itself through such a pair, whose ends can reach only each other.
    calls.allow(
        "socketpair", args=[*_masked(0, AF_UNIX, 0xFFFFFFFF), *_masked(1, SOCK_STREAM, 0xF)]
    )
    for name in ("listxattr", "llistxattr", "flistxattr"):
        calls.errno(name, errno.EOPNOTSUPP)
    for request in (termios.FIOCLEX, termios.FIONBIO):
        calls.allow("ioctl", args={1: request})
    calls.errno("ioctl", errno.ENOTTY)
    calls.allow("prlimit64", args={0: 0})
    calls.allow("clone", args=_masked(0, _CLONE_THREAD, _CLONE_THREAD))
    calls.errno("clone3", errno.ENOSYS)  # Its flags cannot be inspected; libc falls back.
    _ = calls.program  # Compiled once here, not in every child.
    return calls


def _masked(argument: int, value: int, mask: int) -> list[ArgCmp]:
    return [ArgCmp(argument, CmpOp.MASKED_EQ, value, mask)]
