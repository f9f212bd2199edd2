"""The choice of the engine's build, with real pip and an index on loopback."""

import io
import os
import subprocess
import sys
import venv
import zipfile
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import launch
import pytest
from engine_builds import Choice, ComputerError, Installer, builds_for
from launch import ROOT, debian_package

from engine.loading import visual_cpp
from engine.loading.cards import Card, _pci_cards
from engine.native import runtime
from tests.servers import serving

# Stands in for the bindings. It has a card or none, and may die when it computes with so many layers on it.
BINDINGS = """
import os
from unittest.mock import MagicMock
params = MagicMock()
def llama_model_default_params(): return params
def llama_supports_gpu_offload(): return {has_card}
def llama_decode(*_): return os._exit(132) if params.n_gpu_layers == {dies_with} else 0
def llama_get_logits_ith(*_): return [0.0]
def __getattr__(name): return MagicMock()
"""


def makers(build, has_card=False, dies_with=None, version="1"):
    source = BINDINGS.format(has_card=has_card, dies_with=dies_with)
    return project(f"makers/{build}" if build != "source" else "usual", "llama-cpp-python", version, source)


def wheel(name, version, source=""):
    file, module = io.BytesIO(), name.replace("-", "_")
    with zipfile.ZipFile(file, "w") as archive:
        info = f"{module}-{version}.dist-info"
        archive.writestr(f"{module.removesuffix('_python')}.py", source)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return f"{module}-{version}-py3-none-any.whl", file.getvalue()


def project(index, name, version, source=""):
    file, content = wheel(name, version, source)
    return {f"/{index}/{name}/": f'<a href="{file}">{file}</a>', f"/{index}/{name}/{file}": content}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


@pytest.fixture
def index(monkeypatch):
    """The pages that it serves, which a test fills, its address for the makers' builds, and its requests."""
    pages = {}
    with serving(pages) as (address, requests):
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        for name, value in {
            "CONFIG_FILE": os.devnull,
            "INDEX_URL": f"{address}/usual",
            "NO_CACHE_DIR": "1",
        }.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        yield pages, f"{address}/makers", requests


@pytest.fixture
def install(python, index, tmp_path):
    def run(builds, offered):
        pages, address, requests = index
        pages |= offered
        choice = Installer(python, "llama-cpp-python==1", address, tmp_path / "log").install_first_working(
            builds
        )
        return choice, [path for path, _ in requests]

    return run


@pytest.mark.parametrize(
    ("cards", "compiler", "expected"),
    [
        ([], True, "source"),
        ([], False, "cpu"),
        ([Card("NVIDIA", "RTX 4070", (13, 0), 8.9)], True, "cu130 cu124 vulkan cpu source"),
        ([Card("NVIDIA", "GTX 1080", (13, 0), 6.1)], False, "cu124 vulkan cpu"),
        ([Card("NVIDIA", "An old driver", (12, 2), 8.6)], False, "vulkan cpu"),
        ([Card("AMD", "RX 7800")], False, "vulkan cpu"),
        ([Card("Apple", "Apple silicon")], True, "metal cpu source"),
    ],
)
def test_the_order_of_builds(cards, compiler, expected):
    assert builds_for(cards, compiler) == expected.split()


def test_each_fallback_says_why(install):
    pages = (
        makers("cu130", version="0.9")
        | makers("cu124", True, dies_with=0)
        | makers("metal", True, dies_with=99)
    )
    pages |= project("usual", "nvidia-cuda-runtime-cu12", "12") | project("usual", "nvidia-cublas-cu12", "12")
    choice, _ = install(
        ["cu130", "cu124", "metal", "vulkan", "cpu", "source"], pages | makers("vulkan") | makers("cpu")
    )
    causes = [
        "No matching distribution",
        "crashed in its trial on the CPU",
        "crashed in its trial on the card",
        "found no graphics card",
        "cpu build of the engine is",
    ]
    assert [cause in line for cause, line in zip(causes, choice.account, strict=True)] == [True] * 5
    assert (choice.build, choice.unfetched) == ("cpu", [])


def test_without_a_card_the_makers_index_is_never_asked(install):
    choice, asked = install(builds_for([], compiler=True), makers("source"))
    assert choice.account == ["The source build of the engine is installed."]
    assert {Path(path).parts[1] for path in asked} == {"usual"}


def test_a_failed_download_is_tried_again_at_the_next_start(python, index, tmp_path, monkeypatch):
    pages, address, requests = index
    release = version("llama-cpp-python")
    for name, value in {"PYTHON": python, "ENVIRONMENT": tmp_path, "LOG": tmp_path / "log"}.items():
        monkeypatch.setattr(launch, name, value)
    monkeypatch.setattr(launch, "find_cards", lambda: [Card("AMD", "RX 7800")])

    def start():
        requests.clear()
        launch.install_engine(None, address)
        choice = Choice.read(tmp_path / "engine-choice.txt")
        return choice.build, choice.unfetched, {Path(path).parts[2] for path, _ in requests}

    vulkan = makers("vulkan", True, version=release)
    listing, wheel_path = vulkan
    pages |= makers("cpu", version=release) | {listing: HTTPStatus.BAD_GATEWAY}
    assert start() == ("cpu", ["vulkan"], {"vulkan", "cpu"})
    pages |= vulkan | {wheel_path: vulkan[wheel_path][:100]}
    assert start() == ("cpu", ["vulkan"], {"vulkan"})
    pages |= vulkan
    assert start() == ("vulkan", [], {"vulkan"})
    assert start() == ("vulkan", [], set())


def test_a_missing_visual_cpp_runtime_is_named_and_blames_no_build(install, monkeypatch):
    def without_runtime(name):
        if name.startswith("msvcp"):
            raise OSError

    monkeypatch.setattr(visual_cpp, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(visual_cpp, "ctypes", SimpleNamespace(CDLL=without_runtime))
    pages = project(
        "makers/vulkan", "llama-cpp-python", "1", "raise RuntimeError('Failed to load shared library')"
    )
    with pytest.raises(ComputerError, match=r"Visual C\+\+ runtime is missing \(msvcp140.dll\)"):
        install(["vulkan", "cpu"], pages | makers("cpu"))


def test_the_trial_runs_on_the_real_engine():
    done = subprocess.run([sys.executable, ROOT / "packaging" / "trial.py"], capture_output=True, text=True)
    assert (done.returncode, "It ran on the CPU." in done.stdout) == (0, True), done.stderr
    assert ("It ran on the card." in done.stdout) == bool(runtime.gpus())


@pytest.mark.skipif(os.name == "nt", reason="reads Linux's list of devices")
def test_cards_on_the_pci_bus(tmp_path):
    devices = [("00:02.0", "030000", "8086"), ("03:00.0", "030000", "1002"), ("03:00.1", "040300", "1002")]
    for address, kind, vendor in devices:
        (folder := tmp_path / f"0000:{address}").mkdir()
        (folder / "class").write_text(f"0x{kind}\n")
        (folder / "vendor").write_text(f"0x{vendor}\n")
    assert [card.vendor for card in _pci_cards(tmp_path)] == ["AMD"]


def test_a_missing_library_is_named_by_its_package():
    libraries = ["libEGL.so.1", "libxcb-cursor.so.0", "libxkbcommon-x11.so.0", "libxcb-icccm.so.4"]
    assert list(map(debian_package, libraries)) == [
        "libegl1",
        "libxcb-cursor0",
        "libxkbcommon-x11-0",
        "libxcb-icccm4",
    ]
