"""The child process, and `branchline extract`."""

import os
import subprocess
import sys
from contextlib import closing, suppress
from threading import Event

import psutil
import pytest

from app.cli import main
from app.documents.document import Request, request_for
from app.documents.reader import Reader
from engine.errors import CancelledError, RefusedError
from tests.app.documents.files import PICTURE, pdf, text_at

PARENT = """
import sys
from pathlib import Path
from app.documents import document, reader
reader.child_command = lambda: sys.argv[2:]
reader.Reader().read(document.request_for(Path(sys.argv[1])), lambda fraction: print(fraction, flush=True))
"""


@pytest.fixture(autouse=True)
def no_child_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("name", "limit", "value", "said"),
    [
        ("crash.txt", "MAX_STEP_SECONDS", 120, "its reader crashed"),
        ("greedy.txt", "MAX_MEMORY_BYTES", 2**27, "too much memory; the limit is 128 MiB"),
        ("slow.txt", "MAX_STEP_SECONDS", 0, "made no progress"),
    ],
)
def test_a_fault_costs_only_that_file(slow_file, monkeypatch, name, limit, value, said):
    with closing(Reader()) as reader:
        with monkeypatch.context() as patch, pytest.raises(RefusedError, match=f"{name}.*{said}"):
            patch.setattr(f"app.documents.reader.{limit}", value)
            reader.read(request_for(slow_file.with_name(name)))
        assert reader.read(Request("noisy.txt", content=b"next")).text == "next"


def test_stopping_in_the_middle(slow_file):
    stop = Event()
    with pytest.raises(CancelledError):
        Reader(stop).read(request_for(slow_file), lambda fraction: stop.set())


def test_the_child_ends_when_its_parent_is_killed(slow_file, faulty_child):
    with psutil.Popen(
        [sys.executable, "-c", PARENT, slow_file, *faulty_child], stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline().strip() == b"0.25"
        child = parent.children(recursive=True)[-1]
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if child.status() == psutil.STATUS_ZOMBIE:
                return
            psutil.wait_procs([child], timeout=0.05)
        child.kill()
        pytest.fail("The child lives on.")


def test_extract_prints_the_text_and_complains_apart(tmp_path, capsys):
    path = tmp_path / "Абв 山田.pdf"
    path.write_bytes(pdf([text_at(50, 700, "K\xf6ln"), PICTURE]))
    assert main(["extract", str(path)]) == 0
    printed = capsys.readouterr()
    assert printed.out == "Köln\n"
    assert "Абв 山田.pdf: There is no text on page 2." in printed.err


def test_extract_names_a_doubtful_encoding_and_takes_another(tmp_path, capsys):
    (tmp_path / "a.txt").write_bytes("1;да\n".encode("cp866"))
    main(["extract", str(tmp_path / "a.txt")])
    assert "--encoding" in capsys.readouterr().err
    main(["extract", "--encoding=cp866", str(tmp_path / "a.txt")])
    assert capsys.readouterr() == ("1;да\n", "")
    with pytest.raises(SystemExit):
        main(["extract", "--encoding=zip", str(tmp_path / "a.txt")])
    assert "'zip' is not a known encoding" in capsys.readouterr().err


def test_what_is_no_file(tmp_path, capsys):
    causes = {tmp_path: "is a folder", tmp_path / "gone.txt": "Could not read gone.txt"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes[tmp_path / "pipe"] = "not an ordinary file"
    for path, cause in causes.items():
        assert main(["extract", str(path)]) == 1
        assert cause in capsys.readouterr().err
