"""The choice of the engine's build, with real pip and an index on loopback."""

import io
import os
import venv
import zipfile
from pathlib import Path

import pytest
from engine_builds import Installer, builds_for
from launch import ROOT, debian_package

from engine.loading.cards import Card, _pci_cards
from tests.servers import serving

WORKS = "def llama_backend_init(): pass\ndef llama_supports_gpu_offload(): return {}"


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
def install(python, tmp_path, monkeypatch):
    def run(builds, pages):
        with serving(pages) as (address, requests):
            for name in [name for name in os.environ if name.startswith("PIP_")]:
                monkeypatch.delenv(name)
            settings = {"CONFIG_FILE": os.devnull, "INDEX_URL": f"{address}/usual", "NO_CACHE_DIR": "1"}
            for name, value in (settings | {"DISABLE_PIP_VERSION_CHECK": "1"}).items():
                monkeypatch.setenv(f"PIP_{name}", value)
            installer = Installer(python, "llama-cpp-python==1", f"{address}/makers", ROOT, tmp_path / "log")
            return installer.install_first_working(builds), [path for path, _ in requests]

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
    pages = project("makers/cu130", "llama-cpp-python", "0.9", WORKS.format(True))
    pages |= project("makers/cu124", "llama-cpp-python", "1", "import os; os._exit(132)")
    pages |= project("usual", "nvidia-cuda-runtime-cu12", "12") | project("usual", "nvidia-cublas-cu12", "12")
    pages |= project("makers/vulkan", "llama-cpp-python", "1", WORKS.format(False))
    pages |= project("makers/cpu", "llama-cpp-python", "1", WORKS.format(False))
    account, _ = install(["cu130", "cu124", "vulkan", "cpu", "source"], pages)
    causes = [
        "No matching distribution",
        "crashed while starting",
        "found no graphics card",
        "cpu build of the engine is",
    ]
    assert [cause in line for cause, line in zip(causes, account, strict=True)] == [True] * 4


def test_a_working_card_ends_the_search(install):
    account, _ = install(
        ["vulkan", "cpu"], project("makers/vulkan", "llama-cpp-python", "1", WORKS.format(True))
    )
    assert account == ["The vulkan build of the engine is installed."]


def test_without_a_card_the_makers_index_is_never_asked(install):
    account, asked = install(
        builds_for([], compiler=True), project("usual", "llama-cpp-python", "1", WORKS.format(False))
    )
    assert account == ["The source build of the engine is installed."]
    assert {Path(path).parts[1] for path in asked} == {"usual"}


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
