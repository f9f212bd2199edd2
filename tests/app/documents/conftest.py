import sys

import pytest

# The real child, but for files with these names it behaves as a faulty library would.
FAULTY_CHILD = """
import os, time
from app.documents import child

read_document = child.read_document

def faulty(request, progress):
    if request.name == "crash.txt":
        os._exit(11)
    if request.name == "noisy.txt":
        os.write(1, b"a warning")
    if request.name == "greedy.txt":
        hoard = b"x" * 2**28
        time.sleep(600)
    if request.name == "slow.txt":
        progress(0.25)
        while os.path.exists(request.path + b".wait"):
            time.sleep(0.01)
    return read_document(request, progress)

child.read_document = faulty
child.serve()
"""


@pytest.fixture
def faulty_child(monkeypatch):
    command = [sys.executable, "-c", FAULTY_CHILD]
    monkeypatch.setattr("app.documents.reader.child_command", lambda: command)
    return command


@pytest.fixture
def slow_file(tmp_path, faulty_child):
    """Its reading stands at a quarter until `slow.txt.wait` is deleted."""
    (tmp_path / "slow.txt.wait").touch()
    (tmp_path / "slow.txt").write_text("At last")
    return tmp_path / "slow.txt"
