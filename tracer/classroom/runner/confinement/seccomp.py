"""Which system calls a process may make, through Linux's seccomp. libseccomp compiles the filter.

Only what is listed is allowed. So there are no sockets of any kind, no new processes, no signals to others,
and nothing that root alone may do.
"""

import ctypes
import errno
import fcntl
import functools
import os
import socket
import struct
import sys
import tempfile
import termios
from collections.abc import Iterator

from tracer.classroom.runner.confinement import libc

assert sys.platform == "linux"

_ALLOW, _RETURN_ERROR = 0x7FFF0000, 0x00050000
_NOT_EQUAL, _LESS, _EQUAL, _MASKED_EQUAL = 1, 2, 4, 7
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_CLONE_THREAD = 0x10000
_INSTRUCTION_BYTES = 8

_ALLOWED = """
    read readv pread64 write writev pwrite64 sendfile lseek close dup dup2 dup3 flock fsync fdatasync
    ftruncate stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap mremap munmap mprotect msync membarrier
    futex rseq set_robust_list sched_yield sched_getaffinity getcpu exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer pause
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrlimit
    getpid getppid gettid getuid geteuid getgid getegid getgroups uname sysinfo getrandom
    pipe pipe2 eventfd2 poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    sendto recvfrom getsockname getsockopt
"""
# These could reach any file or process. They succeed and do nothing, as shutil.copy2 and OpenMP need them to.
_IGNORED = "chmod fchmod fchmodat listxattr llistxattr flistxattr sched_setaffinity"
# These raise PermissionError. Any other call seems not to exist, so that the C library tries an older one.
_REFUSED = "socket fork vfork execve kill tgkill truncate link linkat symlink symlinkat mknod mknodat"

Condition = tuple[int, int, int, int]  # which argument, the comparison, and its two operands


def restrict() -> None:
    code = ctypes.create_string_buffer(compiled_filter())
    program = struct.pack("HP", len(code) // _INSTRUCTION_BYTES, ctypes.addressof(code))
    libc.forbid_new_privileges()
    libc.call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, program, 0, 0)


@functools.cache
def compiled_filter() -> bytes:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_RETURN_ERROR | errno.ENOSYS))
    statuses = []
    for name, action, condition in _rules():
        number = library.seccomp_syscall_resolve_name(name.encode())
        if number >= 0:  # or this kind of processor has no such call
            packed = struct.pack("IIQQ", *condition) if condition else None
            statuses.append(library.seccomp_rule_add_array(context, action, number, bool(packed), packed))
    with tempfile.TemporaryFile() as file:
        statuses.append(library.seccomp_export_bpf(context, file.fileno()))
        library.seccomp_release(context)
        if any(statuses):
            raise OSError(f"libseccomp refuses the filter: {os.strerror(-min(statuses))}")
        file.seek(0)
        return file.read()


def _rules() -> Iterator[tuple[str, int, Condition | None]]:
    ignore, refuse = _RETURN_ERROR | 0, _RETURN_ERROR | errno.EPERM
    for names, action in [(_ALLOWED, _ALLOW), (_IGNORED, ignore), (_REFUSED, refuse)]:
        yield from ((name, action, None) for name in names.split())

    yield "clone", _ALLOW, (0, _MASKED_EQUAL, _CLONE_THREAD, _CLONE_THREAD)
    yield "clone", refuse, (0, _MASKED_EQUAL, _CLONE_THREAD, 0)
    # Path.touch sets the time to now, and makes the file only if that fails.
    yield "utimensat", refuse, (2, _EQUAL, 0, 0)
    yield "utimensat", ignore, (2, _NOT_EQUAL, 0, 0)
    # O_TRUNC empties a file even if it is opened for reading, which Landlock allows.
    for name, flags in [("open", 1), ("openat", 2)]:
        yield name, _ALLOW, (flags, _MASKED_EQUAL, os.O_TRUNC, 0)
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield name, _ALLOW, (flags, _MASKED_EQUAL, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode)
    # asyncio needs a pair of streams. A pair for datagrams could send to any address.
    yield "socketpair", _ALLOW, (1, _MASKED_EQUAL, 0xF, socket.SOCK_STREAM)
    # F_SETOWN, and some of the later commands, have signals sent to another process.
    yield "fcntl", _ALLOW, (1, _LESS, fcntl.F_SETOWN, 0)
    yield "fcntl", _ALLOW, (1, _EQUAL, fcntl.F_DUPFD_CLOEXEC, 0)
    for request in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO, termios.TCGETS):
        yield "ioctl", _ALLOW, (1, _EQUAL, request, 0)
    yield "prlimit64", _ALLOW, (2, _EQUAL, 0, 0)  # to read a limit, and not to set one
    yield "madvise", _ALLOW, (2, _LESS, 100, 0)  # from 100 on, root can mark memory as broken
