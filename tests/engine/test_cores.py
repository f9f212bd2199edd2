import os
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.native import context, threads
from engine.native.cores import Cores, hybrid_cores_on_linux, hybrid_cores_on_windows
from tests.rig import chat


def cpu_sets(*processors):
    """As Windows lists them: each is a logical processor's core and efficiency class."""
    record = struct.Struct("<IIIHBBBBB13x")
    return b"".join(
        record.pack(record.size, 0, 256 + cpu, 0, cpu, core, 0, 0, efficiency_class)
        for cpu, (core, efficiency_class) in enumerate(processors)
    )


def test_windows_leaves_out_the_efficiency_cores():
    hybrid = cpu_sets((0, 1), (0, 1), (2, 1), (2, 1), (4, 0), (5, 0), (6, 0))
    assert hybrid_cores_on_windows(hybrid) == Cores(2, frozenset(range(4)))
    assert hybrid_cores_on_windows(cpu_sets((0, 0), (1, 0))) is None


def test_linux_leaves_out_the_efficiency_cores(tmp_path):
    assert hybrid_cores_on_linux(tmp_path) is None
    lists = {
        f"system/cpu/cpu{cpu}/topology/thread_siblings_list": text
        for cpu, text in enumerate(["0-1", "0-1", "2", "3"])
    }
    for name, text in (lists | {"cpu_core/cpus": "0-1,3"}).items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert hybrid_cores_on_linux(tmp_path) == Cores(2, frozenset({0, 1, 3}))


def test_the_engine_computes_on_a_pool_that_keeps_to_those_cores(rig, monkeypatch):
    """ggml confines the thread that calls it, too, so the test runs the engine on one of its own."""
    if not hasattr(os, "sched_getaffinity"):
        pytest.skip("asks Linux for a thread's processors")
    one = frozenset({max(os.sched_getaffinity(0))})
    # The second is a processor that is not there, so that the test runs on any computer.
    for module in (context, threads):
        monkeypatch.setattr(module, "performance_cores", lambda: Cores(2, one | {500}))

    def answer():
        engine = rig()
        assert engine.say(chat(), "a").stats.written_tokens == 4
        return engine.model.context.threads, os.sched_getaffinity(0)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(answer).result() == (2, one)
