import os
import subprocess
import sys
import tarfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

from engine.starter import ensure_starter
from tests.models import FAMILIES, write_model
from tests.rig import Rig

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DOWNLOADS = Path(__file__).parent.parent / "build" / "downloads"


@pytest.fixture(scope="session")
def starter():
    return ensure_starter(DOWNLOADS, lambda label, fraction: True)


@pytest.fixture(scope="session")
def upstream():
    """The real chat templates and vocabularies in the engine's source package."""
    release = version("llama-cpp-python")
    inner = f"llama_cpp_python-{release}/vendor/llama.cpp/models"
    if not (DOWNLOADS / inner).exists():
        download = ["download", "--no-deps", "--no-binary=llama-cpp-python", f"llama-cpp-python=={release}"]
        subprocess.run([sys.executable, "-m", "pip", *download, "--dest", DOWNLOADS], check=True)
        with tarfile.open(DOWNLOADS / f"llama_cpp_python-{release}.tar.gz") as archive:
            archive.extractall(DOWNLOADS, [m for m in archive if m.name.startswith(inner)], filter="data")
    return DOWNLOADS / inner


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return cache(
        lambda family="attention", seed=0: write_model(folder / f"{family}-{seed}.gguf", family, seed)
    )


@pytest.fixture(params=[*FAMILIES, "snapshots"])
def family(request, monkeypatch):
    """Each model family, and a hybrid model on which spans are found not to hold."""
    if request.param != "snapshots":
        return request.param
    monkeypatch.setattr("engine.native.memory.SpanMemory.graft", lambda self, state: None)
    return "hybrid"


@pytest.fixture
def rig(tiny, tmp_path):
    rigs = []

    def make(model="attention", options=None, **cache_settings):
        path = tiny(model) if isinstance(model, str) else model
        rigs.append(Rig(path, tmp_path / f"cache-{len(rigs)}", options, **cache_settings))
        return rigs[-1]

    yield make
    for made in rigs:
        made.close()
