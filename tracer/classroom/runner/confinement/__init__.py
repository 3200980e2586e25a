"""Taking from a process, for good, all that a submission does not need. See docs/confinement.md."""

import os
import stat
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

NOBODY = 65534  # the id of the user and of the group that own no files

_SYSTEM_FILES = {
    "linux": """
        /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /nix/store /etc/ld.so.cache
        /usr/share/fonts /usr/share/zoneinfo /etc/localtime /etc/mime.types /etc/os-release
        /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu /sys/fs/cgroup/cpu.max /dev/random /dev/urandom
    """,
    # Not all of /System: the users' files are also below /System/Volumes/Data.
    "darwin": """
        /usr/lib /usr/share /System/Library /System/Volumes/Preboot/Cryptexes /Library/Apple /var/db/oah
        /opt/homebrew/Cellar /usr/local/Cellar /opt/local/lib
        /var/db/timezone /etc/apache2/mime.types /dev/random /dev/urandom
    """,
}


@dataclass(frozen=True)
class Confinement:
    libraries: Sequence[str]  # the files and folders that every submission may read
    landlock: bool = False
    as_nobody: bool = False  # which only root can become

    @property
    def shares_files(self) -> bool:
        """Whether a submission can use what is open to every user, such as /tmp."""
        return self.as_nobody and not self.landlock

    def prepare(self) -> None:
        """Do the slow part of `apply` ahead, so that forks of this process share it."""
        if sys.platform == "linux":
            from tracer.classroom.runner.confinement import landlock, seccomp

            landlock.version()
            seccomp.compiled_filter()

    def apply(self, own: Path, readable: Sequence[Path]) -> None:
        """Confine this process, which has one thread. It may write only in the folder `own`."""
        paths = [*self.libraries, *map(str, readable)]
        if sys.platform == "linux":
            from tracer.classroom.runner.confinement import landlock, seccomp

            if self.landlock:
                landlock.restrict(own, [*paths, "/proc/self/maps"])  # scikit-learn looks there
            if self.as_nobody:
                for path in (own, *own.rglob("*")):
                    os.chown(path, NOBODY, NOBODY)
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            seccomp.restrict()
        elif sys.platform == "darwin":
            from tracer.classroom.runner.confinement import macos

            macos.restrict(own, list(map(Path, paths)))
        else:
            raise OSError(f"there is no confinement for {sys.platform}")

    def exposes(self, path: Path) -> bool:
        """Whether a submission could read this file, or what is in this folder."""
        path = path.resolve()
        if self.as_nobody:
            is_open = path.exists() and path.stat().st_mode & (stat.S_IROTH | stat.S_IXOTH)
            if not (is_open and all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents)):
                return False
        return self.shares_files or any(map(path.is_relative_to, self.libraries))

    def describe(self) -> str:
        if sys.platform == "darwin":
            means = "the macOS sandbox"
        else:
            means = ", ".join(["Landlock"] * self.landlock + ["the user nobody"] * self.as_nobody)
            means += " and seccomp"
        if self.shares_files:
            files = "reads and writes only its own folder and what is open to every user"
        else:
            files = "reads only Python, its libraries and its own folder, writes only there"
        return f"Confined by {means}: a submission {files}, and has no network and a clean environment."


def candidates(*, may_change_user: bool) -> list[Confinement]:
    """The ways to confine that are worth probing on this system, the strictest first."""
    if sys.platform == "darwin":
        return [Confinement(_libraries())]
    if sys.platform != "linux":
        return []
    libraries = _libraries()
    alone = Confinement(libraries, landlock=True)
    if not (may_change_user and os.geteuid() == 0):
        return [alone]
    from tracer.classroom.runner.confinement import landlock

    as_nobody = Confinement(libraries, landlock=landlock.version() > 0, as_nobody=True)
    return [as_nobody, alone] if as_nobody.landlock else [as_nobody]


def _libraries() -> list[str]:
    """Not all of sys.path, which may have a course's folder, or a checkout with the solutions."""
    tracer = Path(__file__).parents[3]
    paths = [tracer, tracer.with_name("minitorch"), *map(Path, _SYSTEM_FILES[sys.platform].split())]
    paths += [Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    paths += [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    paths += [Path(entry) for entry in sys.path if any(Path(entry).glob("*.dist-info"))]
    real = {path.resolve() for path in paths if os.path.exists(path)}
    return sorted(str(path) for path in real if real.isdisjoint(path.parents))
