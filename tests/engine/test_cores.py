import struct

from engine.native.cores import Cores, hybrid_cores_on_linux, hybrid_cores_on_windows, performance_cores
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


def test_the_engine_runs_on_the_performance_cores(rig):
    engine = rig()
    assert engine.model.context.threads == performance_cores().count
    assert engine.say(chat(), "a").stats.written_tokens == 4
