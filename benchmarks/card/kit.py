"""What the machine with the card cannot fetch: the engine's source, and the wheels that the tests need."""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KIT = ROOT / "build" / "card-kit"
SOURCE = KIT / "engine.tar.xz"

_DOWNLOADS = ROOT / "build" / "downloads"
# The bindings, and the parts of llama.cpp that build libllama for the CPU and for CUDA.
_NEEDED = re.compile(
    r"llama_cpp/.*\.py"
    r"|vendor/llama\.cpp/(CMakeLists\.txt|LICENSE|(cmake|include|licenses|src|vendor)/.*)"
    r"|vendor/llama\.cpp/ggml/(CMakeLists\.txt|(cmake|include)/.*|src/([^/]+|ggml-(cpu|cuda)/.*))"
)
# numpy is left out for its size. The machine must have it.
_LIBRARIES = (
    "cachetools",
    "diskcache",
    "gguf",
    "hypothesis",
    "iniconfig",
    "jinja2",
    "llguidance",
    "markupsafe",
    "msgspec",
    "nvidia-nvml-dev",  # for a header that the engine needs, and that small toolkits lack
    "packaging",
    "pillow",
    "platformdirs",
    "pluggy",
    "psutil",
    "pygments",
    "pytest",
    "pyyaml",
    "regex",
    "sortedcontainers",
    "tqdm",
    "typing-extensions",
    "xxhash",
)


def wheels_for(python_version):
    return KIT / f"python-{python_version}"


def engine_release():
    return re.findall(r"llama-cpp-python==([\d.]+)", (ROOT / "pyproject.toml").read_text("utf-8"))[0]


def pack(python_version):
    KIT.mkdir(parents=True, exist_ok=True)
    _cut_source()
    platforms = [f"--platform=manylinux_2_{minor}_x86_64" for minor in (28, 17)]
    platforms.append("--platform=manylinux2014_x86_64")
    target = ["--only-binary=:all:", f"--python-version={python_version}", *platforms]
    _download(wheels_for(python_version), *target, *_LIBRARIES)
    size = sum(file.stat().st_size for file in KIT.rglob("*") if file.is_file())
    print(f"{KIT} holds {size / 2**20:.0f} MiB. Bring it to the card with the checkout.")


def _cut_source():
    release = engine_release()
    package = _DOWNLOADS / f"llama_cpp_python-{release}.tar.gz"
    if not package.exists():
        _download(_DOWNLOADS, "--no-binary=llama-cpp-python", f"llama-cpp-python=={release}")
    with tarfile.open(package) as whole, tarfile.open(SOURCE, "w:xz") as cut:
        for member in whole:
            inner_name = member.name.partition("/")[2]
            if member.isfile() and _NEEDED.fullmatch(inner_name):
                renamed = tarfile.TarInfo(inner_name)
                renamed.size = member.size
                cut.addfile(renamed, whole.extractfile(member))


def _download(folder, *arguments):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--dest", folder, *arguments], check=True)
