"""After a short run, every file that existed is what it was, and no version of a file is lost."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import tracer
from tests.tracer.support import ROOT, run_cli
from tracer.running.backups import scan, store
from tracer.running.backups.restore import Restoration

START = "import os, shutil, subprocess, sys, time, torch\nnet = torch.nn.Linear(2, 2); net(torch.ones(2))\n"
WAIT = """
open(f'../ready{sys.argv[1:]}', 'w').close()
while not os.path.exists(f'../go{sys.argv[1:]}'): time.sleep(0.02)
"""
SHORT = ("main.py", "--backend", "minitorch", "--rounds", "9")
VERSIONS = "tracer-short-runs/1"
posix = pytest.mark.skipif(os.name != "posix", reason="signals, links and limits of Linux and macOS")
linux = pytest.mark.skipif(not os.path.isdir("/proc/self/fd") or os.name != "posix", reason="Linux's /proc")


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


def lay_out(folder, source, *names):
    """Each file holds its own name. Gives what `contents` should."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "main.py").write_text(START + textwrap.dedent(source))
    return contents(folder)


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".gitignore")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def by_child(code):
    """No audit event tells of what this writes."""
    return f"subprocess.run([sys.executable, '-S', '-c', {code!r}], check=True)\n"


@contextlib.contextmanager
def waiting_run(work, *arguments, **options):
    """A short run whose program has reached WAIT. It goes on when the block ends."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tracer", *SHORT, "-o", "../t.json", "--", *arguments]
    with subprocess.Popen(
        command, cwd=work, env=environment, stderr=subprocess.PIPE, text=True, **options
    ) as run:
        try:
            while not (work.parent / f"ready{list(arguments)}").exists():
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.02)
            yield run
        finally:
            (work.parent / f"go{list(arguments)}").touch()
            run.said = run.communicate(timeout=60)[1]


def test_every_way_of_writing_is_undone(work):
    source = """
        import atexit, mmap, sqlite3
        open("truncated.csv", "w").write("short")
        with open("patched.json", "r+") as file: file.write("short")
        with open("mapped.npy", "r+b") as file: mmap.mmap(file.fileno(), 0)[:5] = b"short"
        before = os.stat("same time.txt")
        open("same time.txt", "r+").write("short"); os.utime("same time.txt", ns=(0, before.st_mtime_ns))
        open("draft", "w").write("short"); os.replace("draft", "replaced.pt")
        os.rename("renamed.pt", "new name.pt"); os.remove("deleted.pt"); shutil.rmtree("runs")
        os.remove("became a folder"); os.mkdir("became a folder")
        open("became a folder/a", "w").write("short")
        shutil.rmtree("became a file"); open("became a file", "w").write("short")
        database = sqlite3.connect("runs.db"); database.execute("update r set v = 'short'"); database.commit()
        never_closed = open("appended.log", "a"); never_closed.write("short")
        atexit.register(lambda: open("at exit.txt", "w").write("short"))
        class Saver:
            def __del__(self, open=open): open("finalizer.txt", "w").write("short")
        saver = Saver()
        open("new.txt", "w").write("new")
    """
    source = textwrap.dedent(source) + by_child(
        "for n in ('child.bin', '.hidden/a', 'empty'): open(n, 'w').write('short')"
    )
    written = ["truncated.csv", "patched.json", "mapped.npy", "same time.txt", "replaced.pt", "appended.log"]
    written += ["at exit.txt", "finalizer.txt", "child.bin", ".hidden/a"]
    gone = ["renamed.pt", "deleted.pt", "runs/deep/log.txt", "became a folder", "became a file/a"]
    with contextlib.closing(sqlite3.connect(work / "runs.db")) as database:
        database.executescript("create table r(v); insert into r values ('trained')")
    (work / "empty").touch()
    before = lay_out(work, source, *written, *gone, "untouched.pt")
    times = {name: (work / name).stat().st_mtime for name in before}

    done = run_cli(*SHORT, cwd=work)
    after, versions = contents(work), contents(work / VERSIONS)
    assert done.returncode == 0 and done.stderr.count("tracer-short-runs") == 1, done.stderr
    assert {name: after[name] for name in before} == before
    assert {name: (work / name).stat().st_mtime for name in before} == pytest.approx(times, abs=1e-3, rel=0)
    assert versions.keys() == {*written, "runs.db", "empty", "became a folder/a", "became a file"}
    assert all(b"short" in content for content in versions.values())
    assert {name for name in after.keys() - before.keys() if VERSIONS not in name} == {
        "new.txt",
        "new name.pt",
    }


def test_a_run_that_changes_nothing_leaves_nothing_and_its_own_output_stays(work):
    before = lay_out(work, "open('same.txt', 'w').write('same.txt')", "same.txt", "t.json")
    done = run_cli(*SHORT, "-o", "t.json", cwd=work)
    assert sorted(os.listdir(work)) == sorted(before) and "restored" not in done.stderr
    assert tracer.load(work / "t.json").modules


def test_each_run_has_its_own_folder_and_diff_restores_between_its_two(work):
    before = lay_out(work, "assert open('a.pt').read() == 'a.pt'; open('a.pt', 'w').write('short')", "a.pt")
    done = run_cli("diff", "main.py", *SHORT, cwd=work)
    assert done.returncode == 0 and done.stderr.count("restored") == 2
    assert contents(work) == before | {f"tracer-short-runs/{n}/a.pt": b"short" for n in (1, 2)}


def test_files_outside_the_folder(work, tmp_path):
    names = ["python/notes.txt", "tree/a/b.txt", "literal/m.pt", "argument/m.pt", "made/m.safetensors"]
    lay_out(tmp_path, "", *names)
    before = {name: (tmp_path / name).read_bytes() for name in names}
    source = """
        os.chdir(".."); open("python/notes.txt", "a").write("short"); shutil.rmtree("tree")
        os.makedirs("ma" + "de", exist_ok=True); named = "../literal/m.pt"
    """
    writes = "[open(f, 'w').write('short') for f in __import__('glob').glob('*' + chr(47) + 'm.*')]"
    source = (
        textwrap.dedent(source) + by_child(writes) + by_child("open('fresh', 'w')") + "os.remove('fresh')"
    )
    lay_out(work, source)
    run_cli(*SHORT, "--", "--out=../argument", cwd=work)
    assert {name: (tmp_path / name).read_bytes() for name in names} == before
    assert len(contents(work / VERSIONS / "outside")) == 4 and not (tmp_path / "fresh").exists()


@posix
def test_links_modes_and_a_file_with_two_names(work, tmp_path):
    source = "os.remove('last.pt'); os.symlink('b.pt', 'last.pt'); os.chmod('main.py', 0o400)\n"
    lay_out(
        work,
        source + by_child("for n in ('a.pt', 'twice', 'out/m'): open(n, 'w').write('short')"),
        "a.pt",
        "twice",
    )
    lay_out(tmp_path, "", "scratch/m")
    (work / "last.pt").symlink_to("a.pt"), (work / "out").symlink_to(tmp_path / "scratch")
    (
        (work / "loop").symlink_to(tmp_path),
        (work / "a.pt").chmod(0o640),
        os.link(work / "twice", tmp_path / "other"),
    )
    run_cli(*SHORT, cwd=work)
    assert (work / "main.py").stat().st_mode & 0o200
    assert os.readlink(work / "last.pt") == "a.pt" and (work / "a.pt").stat().st_mode & 0o777 == 0o640
    assert [(tmp_path / name).read_text() for name in ("work/a.pt", "scratch/m", "other")] == [
        "a.pt",
        "scratch/m",
        "twice",
    ]


def test_the_log_of_a_database_that_was_left_open_is_not_applied_to_the_restored_one(work):
    with contextlib.closing(sqlite3.connect(work / "runs.db")) as database:
        database.executescript("pragma journal_mode=wal; create table r(v); insert into r values ('trained')")
    lay_out(
        work,
        "import sqlite3; c = sqlite3.connect('runs.db'); c.execute('delete from r'); c.commit(); os._exit(0)",
    )
    run_cli(*SHORT, cwd=work)
    with contextlib.closing(sqlite3.connect(work / "runs.db")) as database:
        assert database.execute("select v from r").fetchall() == [("trained",)]


def test_what_a_run_unpacks_and_rearranges_is_new(work, tmp_path):
    lay_out(tmp_path, "", "archive/val/1.jpg", "outside/old/2.jpg")
    os.utime(tmp_path / "archive/val/1.jpg", (1e9, 1e9))
    shutil.make_archive(str(work / "set"), "tar", tmp_path / "archive")
    source = """
        shutil.unpack_archive("set.tar", "tmp"); os.rename("tmp/val", "val")
        os.rename("val/1.jpg", "cat.jpg")
        os.rename("../outside/old", "moved"); os.remove("moved/2.jpg")
    """
    before = lay_out(work, source)
    run_cli(*SHORT, cwd=work)
    assert contents(work).keys() == {*before, "cat.jpg"} and (tmp_path / "outside/old/2.jpg").exists()


def test_the_program_cannot_delete_the_backup(work):
    before = lay_out(work, "open('a.pt', 'w'); shutil.rmtree('.')", "a.pt")
    assert "may not remove its backup" in run_cli(*SHORT, cwd=work).stderr
    assert before.items() <= contents(work).items()


@posix
@pytest.mark.parametrize("name", ["model.pt", "../outside.txt"])
def test_a_backup_that_fails_stops_the_run_and_leaves_no_fragment(work, name):
    import resource

    lay_out(work, f"try: open('{name}', 'w')\nexcept Exception: pass\nprint('went on')")
    (work / name).write_bytes(content := os.urandom(300_000))
    before = contents(work)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "tracer", *SHORT],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert done.returncode == 2 and f"{Path(name).name}: File too large" in done.stderr
    assert (
        "went on\n" not in done.stdout and (work / name).read_bytes() == content and contents(work) == before
    )


@posix
def test_a_crash_is_undone_at_once(work):
    before = lay_out(work, "open('a.pt', 'w'); os.kill(os.getpid(), 9)", "a.pt")
    assert run_cli(*SHORT, cwd=work).returncode == -signal.SIGKILL
    assert before.items() <= contents(work).items()


@posix
@pytest.mark.parametrize("send", [os.kill, getattr(os, "killpg", None)])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_reaches_the_program_once(work, send, name):
    handler = f"import signal; signal.signal(signal.{name}, lambda *_: print('caught', file=sys.stderr))"
    before = lay_out(work, f"open('a.pt', 'w'); {handler}" + WAIT, "a.pt")
    with waiting_run(work, start_new_session=True) as run:
        send(run.pid, getattr(signal, name))
        assert "caught\n" in iter(run.stderr.readline, "")
        time.sleep(0.4)
    assert "caught" not in run.said and before.items() <= contents(work).items()


def test_the_next_run_restores_after_a_kill_but_not_over_later_work(work, tmp_path):
    source = (
        "for name in ('a.pt', 'b.pt'): open(name, 'w').write('short')\nos.remove('c.pt'); time.sleep(0.3)"
    )
    lay_out(work, source + WAIT + "open('went on', 'w')", "a.pt", "b.pt", "c.pt")
    with waiting_run(work) as run:
        run.kill()
        run.stderr.read()  # to its end, which comes with that of the program
    assert {b"a.pt", b"b.pt", b"c.pt"} < set(contents(work).values()) and not (work / "went on").exists()
    time.sleep(0.05)
    (work / "b.pt").write_text("retrained")
    (work / "notes.txt").touch()
    (work / "main.py").write_text("print(open('a.pt').read())")

    done = run_cli("main.py", "--backend", "minitorch", cwd=work)
    after = contents(work)
    assert (
        done.stdout.startswith("a.pt")
        and "1-before" in done.stderr
        and not (work / ".tracer-backup").exists()
    )
    assert [after[name] for name in ("a.pt", "b.pt", "c.pt")] == [b"a.pt", b"retrained", b"c.pt"]
    assert (after[f"{VERSIONS}/a.pt"], after[f"{VERSIONS}-before/b.pt"]) == (b"short", b"b.pt")


def test_both_versions_survive_of_what_another_program_changes(work):
    before = lay_out(work, by_child("pass") + WAIT, "other.pt", ".git/HEAD")
    with waiting_run(work) as run:
        for name in ("main.py", "other.pt", ".git/HEAD"):
            (work / name).write_text("edited")
    assert contents(work) == {
        "main.py": b"edited",
        f"{VERSIONS}-before/main.py": before["main.py"],
        "other.pt": b"other.pt",
        f"{VERSIONS}/other.pt": b"edited",
        ".git/HEAD": b"edited",
    }
    assert "another program changed" in run.said


@pytest.mark.parametrize("through", ["a file", pytest.param("tee", marks=linux)])
def test_the_commands_own_log_stays(work, through):
    lay_out(work, "print('learnt')")
    with contextlib.ExitStack() as stack:
        if through == "tee":
            log = stack.enter_context(
                subprocess.Popen(["tee", "log.txt"], cwd=work, stdin=subprocess.PIPE)
            ).stdin
        else:
            log = stack.enter_context(open(work / "log.txt", "wb"))
        command, environment = (
            [sys.executable, "-m", "tracer", *SHORT],
            os.environ | {"PYTHONPATH": str(ROOT)},
        )
        subprocess.run(command, cwd=work, env=environment, stdout=log, stderr=log)
    assert b"learnt" in (work / "log.txt").read_bytes() and sorted(os.listdir(work)) == ["log.txt", "main.py"]


def test_of_two_runs_at_once_the_last_restores(work):
    before = lay_out(work, "open('a.pt', 'w').write('short')" + WAIT, "a.pt")
    with contextlib.ExitStack() as first:
        earlier = first.enter_context(waiting_run(work, "1"))
        with waiting_run(work, "2"):
            first.close()
    assert "another short run" in earlier.said and contents(work) == before | {f"{VERSIONS}/a.pt": b"short"}


def test_in_the_home_folder_only_what_the_program_names_is_restored(work):
    lay_out(work, WAIT + "folder = 'runs'", "a.pt", "runs/a.pt", "Mail/inbox", ".history")
    home = {"PYTHONPATH": str(ROOT)} | dict.fromkeys(("HOME", "USERPROFILE"), str(work))
    with pytest.MonkeyPatch.context() as patch:
        [patch.setenv(*each) for each in home.items()]
        with waiting_run(work):
            for name in ("a.pt", "runs/a.pt", "Mail/inbox", ".history"):
                (work / name).write_text("new")
    assert contents(work / VERSIONS).keys() == {"a.pt", "runs/a.pt"}


class TestAFolderTooLargeToBackUp:
    @pytest.fixture
    def backup(self, work, monkeypatch):
        names = [f"images/{n:03}.png" for n in range(200)]
        lay_out(work, "", *names, "data/train.pt", "old.pt", "new.pt", "notes.txt")
        for age, name in enumerate(["images/007.png", "notes.txt", "new.pt", "old.pt"]):
            os.utime(work / name, (0, time.time() + 100 - age))
        monkeypatch.chdir(work)
        monkeypatch.setattr(store, "MAX_BYTES", len("new.pt"))
        monkeypatch.setattr(store, "MAX_DATASET_BYTES", len("data/train.pt" + "images/007.png"))
        (work / ".tracer-backup").mkdir()
        backup = store.Backup(work.resolve() / ".tracer-backup")
        backup.create(scan.scan(Path("main.py"), []))
        return backup

    def test_checkpoints_and_recent_files_come_before_datasets(self, backup, work):
        originals = backup.read().originals.values()
        names = [Path(each.path).relative_to(work.resolve()).as_posix() for each in originals]
        assert names[:6] == ["new.pt", "old.pt", "notes.txt", "main.py", "data/train.pt", "images/007.png"]
        copied = [name for name, each in zip(names, originals, strict=True) if each.copy]
        assert copied == ["new.pt", "data/train.pt", "images/007.png"]

    def test_python_writes_are_covered_and_any_other_change_is_reported(self, backup, work):
        audit = "from tracer.running.backups import audit, store, backup_folder\n"
        audit += "audit.Auditor(store.Backup(backup_folder())).install(); open('images/001.png', 'w')"
        subprocess.run([sys.executable, "-c", audit], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
        for name in ("images/002.png", "images/007.png"):
            (work / name).write_text("short")
        (restoration := Restoration(backup, was_killed=False)).run()
        restored, lost = restoration.report()
        assert [(work / f"images/00{n}.png").read_text() for n in (1, 7)] == [
            "images/001.png",
            "images/007.png",
        ]
        assert "002.png" not in restored and lost.startswith("CANNOT RESTORE") and "002.png" in lost
