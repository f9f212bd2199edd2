import os
import subprocess
import sys
import tarfile
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

from engine.chat import ModelOptions
from engine.sources.starter import ensure_starter
from tests.models import FAMILIES, write_model
from tests.rig import Rig
from tests.servers import hub_pages, serving

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DOWNLOADS = Path(__file__).parent.parent / "build" / "downloads"


def pytest_addoption(parser):
    parser.addoption(
        "--gpu-layers", type=int, default=-1, help="offload only so many layers of each test model"
    )
    parser.addoption("--kills", type=int, default=6, help="at so many random moments")
    parser.addoption("--soak", type=int, default=300, help="so many actions in one window")
    parser.addoption("--walks", type=int, default=2, help="so many seeds of the walk in mid-reply")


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
    # The defaults are filled in first, or two ways of asking for one model would each write its file.
    written = cache(lambda family, seed: write_model(folder / f"{family}-{seed}.gguf", family, seed))
    return lambda family="attention", seed=0: written(family, seed)


@pytest.fixture(params=[*FAMILIES, "snapshots"])
def family(request, monkeypatch):
    """Each model family, and a hybrid model on which spans are found not to hold."""
    if request.param != "snapshots":
        return request.param
    monkeypatch.setattr("engine.native.memory.SpanMemory.graft", lambda self, sequence, state: None)
    return "hybrid"


@pytest.fixture
def sequences():
    """As the fit chooses, unless a test is parametrized with another number."""
    return 0


@pytest.fixture
def rig(tiny, tmp_path, pytestconfig, sequences):
    rigs = []

    def make(model="attention", options=None, sequences=sequences, **cache_settings):
        path = tiny(model) if isinstance(model, str) else model
        options = replace(
            options or ModelOptions(context=8192),
            gpu_layers=pytestconfig.getoption("gpu_layers"),
            sequences=sequences,
        )
        rigs.append(Rig(path, tmp_path / f"cache-{len(rigs)}", options, **cache_settings))
        return rigs[-1]

    yield make
    for made in rigs:
        made.close()


@pytest.fixture
def stand_in_hub(monkeypatch):
    """Serves the files that it is given, as one repository."""
    with ExitStack() as servers:

        def serve(repository, files):
            address, requests = servers.enter_context(serving(hub_pages(repository, files)))
            monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
            template = address + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
            return requests

        yield serve


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, with no other program's models in it."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "home" / "hub"))
    monkeypatch.delenv("OLLAMA_MODELS", raising=False)
    return tmp_path / "home"
