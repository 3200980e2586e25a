"""A DistributedDataParallel script under torchrun: two ranks on loopback, and one trace for each."""

import os
import socket
import subprocess
import sys

import tracer
from tests.tracer.support import ROOT, events, screen


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_each_rank_gives_a_trace_and_the_ranks_stay_in_step(tmp_path):
    loopback = ["--master-addr", "127.0.0.1", "--local-addr", "127.0.0.1", "--master-port", str(free_port())]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *loopback]
    command = [*torchrun, "-m", "tracer", ROOT / "tests/programs/ddp.py", "-o", "rank{rank}.json"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    first, second = done.stdout.splitlines()
    assert first == second
    for rank in (0, 1):
        trace = tracer.load(tmp_path / f"rank{rank}.json")
        assert trace.complete
        assert [e.path for e in events(trace, kind="call")] == [
            "",
            "module",
            "module.0",
            "module.1",
            "module.2",
        ] * 3
        assert "DistributedDataParallel.forward" in screen(trace)
        assert "2 more times" in screen(trace, phase="forward") and "copy_" not in screen(trace)
        assert "FOUND" not in screen(trace)
