"""Say which files and which system calls a confined child may use.

This is the only module that uses landlockpy and seccompy.
"""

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

# Both libraries use ctypes.util only to look for libc, and work even if it finds nothing. So they
# get a fake one. The real one runs ldconfig, and imports threading and random, whose fork handlers
# would then run in every child.
sys.modules["ctypes.util"] = ctypes.util = SimpleNamespace(find_library=lambda _name: None)  # type: ignore[assignment]
import landlockpy
import seccompy
from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter

HAS_LANDLOCK = landlockpy.supported()
HAS_SECCOMP = seccompy.supported()
del sys.modules["ctypes.util"], ctypes.util

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
_WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_CREATE_AND_REMOVE = (
    AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
)
_SYSTEM_LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"]
_SYSTEM_DATA = [
    "/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/usr/share/zoneinfo",
    "/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/matplotlib", "/etc/mime.types",
    "/etc/httpd/mime.types", "/etc/httpd/conf/mime.types", "/etc/apache/mime.types",
    "/etc/apache2/mime.types", "/usr/local/etc/mime.types", "/etc/os-release", "/proc/cpuinfo",
    "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu",
]  # fmt: skip
# These are allowed with any arguments.
_ALLOWED_CALLS = """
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
# F_SETOWN is left out, because it has the kernel send signals on the caller's behalf.
_ALLOWED_FCNTL_COMMANDS = [
    "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL", "F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETLK", "F_SETLK",
]  # fmt: skip
_CLONE_FILES = 0x400
_CLONE_THREAD = 0x10000
_INT_MASK = 0xFFFFFFFF
# The other bits of a socket's type are flags, such as SOCK_CLOEXEC.
_SOCK_TYPE_MASK = 0xF


def file_rules(libraries: list[str], hidden: list[str], writable: str) -> Ruleset:
    """Return rules that let a child read the libraries, and write only in the `writable` folder.

    The `hidden` paths stay unreadable, even if they lie among the libraries.
    """
    roots = [*libraries, *_SYSTEM_LIBRARIES, f"{sys.base_prefix}/lib"]
    # Every installed copy of the grader carries the bundled course's solutions.
    grader_copies = [f"{library}/grader" for library in libraries]
    for root in roots:
        grader_copies += glob.glob(f"{glob.escape(root)}/python*/*-packages/grader")
    secrets = {os.path.realpath(path) for path in hidden + grader_copies if os.path.exists(path)}

    rules = Ruleset()
    real_roots = {os.path.realpath(root) for root in roots + _SYSTEM_DATA}
    for root in real_roots:
        for path, access in _readable_parts(root, secrets):
            # No machine has all of these paths. One that gets no rule just stays unreadable.
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, access)
    rules.allow_path(os.devnull, AccessFS.READ_FILE | _WRITE)
    rules.allow_path(writable, _READ | _WRITE | _CREATE_AND_REMOVE | AccessFS.REFER)
    return rules


def _readable_parts(path: str, secrets: set[str]) -> Iterator[tuple[str, AccessFS]]:
    """Yield the paths and rights that make all of `path` readable, except for the secrets.

    Landlock can only allow, so a secret is left out by allowing each of its neighbours.
    """
    if path in secrets:
        return
    secrets_inside = {secret for secret in secrets if secret.startswith(f"{path}/")}
    if not secrets_inside:
        access = _READ if os.path.isdir(path) else AccessFS.READ_FILE
        yield path, access
        return

    yield path, AccessFS.READ_DIR
    for entry in os.scandir(path):
        if not entry.is_symlink():  # A link's target is allowed, or not, by its own path.
            yield from _readable_parts(entry.path, secrets_inside)


def system_call_filter() -> Filter:
    """Return an allowlist with no network, processes, signals, links, modes or anonymous files."""
    calls = Filter(default=Action.ERRNO | errno.EPERM)
    for name in _ALLOWED_CALLS:
        with suppress(ValueError):  # Arm lacks the older calls.
            calls.allow(name)
    _allow_opening(calls, "openat", flags_argument=2)
    _allow_opening(calls, "open", flags_argument=1)

    for command in _ALLOWED_FCNTL_COMMANDS:
        calls.allow("fcntl", args={1: getattr(fcntl, command)})

    # asyncio wakes itself through such a pair, whose ends can reach only each other.
    is_unix = _argument_is(0, AF_UNIX, mask=_INT_MASK)
    is_stream = _argument_is(1, SOCK_STREAM, mask=_SOCK_TYPE_MASK)
    calls.allow("socketpair", args=[is_unix, is_stream])

    for name in ("listxattr", "llistxattr", "flistxattr"):
        calls.errno(name, errno.EOPNOTSUPP)

    for request in (termios.FIOCLEX, termios.FIONBIO):
        calls.allow("ioctl", args={1: request})
    calls.errno("ioctl", errno.ENOTTY)

    calls.allow("prlimit64", args={0: 0})  # A process id of 0 means the caller.

    # A new thread must share its process's descriptors, so that all open files are in one table.
    thread_flags = _CLONE_THREAD | _CLONE_FILES
    calls.allow("clone", args=[_argument_is(0, thread_flags, mask=thread_flags)])
    calls.errno("clone3", errno.ENOSYS)  # Its flags cannot be inspected. libc then uses `clone`.

    _ = calls.program  # Compile the filter once here, and not in every child.
    return calls


def _allow_opening(calls: Filter, name: str, flags_argument: int) -> None:
    """Allow a system call that opens files, except with flags that Landlock does not cover."""
    with suppress(ValueError):  # Arm lacks `open`.
        # Before its third version, Landlock misses a truncating open that is not for writing.
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            mask = os.O_TRUNC | os.O_ACCMODE
            truncates = _argument_is(flags_argument, os.O_TRUNC | mode, mask=mask)
            calls.errno(name, errno.EACCES, args=[truncates])

        # After this error, Python makes its temporary file with a name, as on any file system.
        is_anonymous = _argument_is(flags_argument, os.O_TMPFILE, mask=os.O_TMPFILE)
        calls.errno(name, errno.EOPNOTSUPP, args=[is_anonymous])
        calls.allow(name)


def _argument_is(position: int, value: int, *, mask: int) -> ArgCmp:
    """Return the condition that a system call's argument equals `value` in the bits of `mask`."""
    return ArgCmp(position, CmpOp.MASKED_EQ, value, mask)
