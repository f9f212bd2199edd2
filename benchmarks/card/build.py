"""From the kit to a folder that Python can import the engine from. A build that was cut short goes on."""

import os
import shlex
import subprocess
import sys
import tarfile
import tomllib
import zipfile
import zlib
from pathlib import Path

from benchmarks.card.kit import ROOT, SOURCE, engine_release, wheels_for

# The makers' Linux builds for cards have no OpenMP either.
_OPTIONS = ["CMAKE_BUILD_TYPE=Release", "BUILD_SHARED_LIBS=ON", "GGML_OPENMP=OFF"]
_LEFT_OUT = ("APP", "COMMON", "EXAMPLES", "SERVER", "TESTS", "TOOLS")


def build_engine(work, backend, architecture):
    """Returns the environment in which a child process runs on this build."""
    source = work / "source"
    if not source.exists():
        with tarfile.open(SOURCE) as archive:
            archive.extractall(work / "unpacking", filter="data")
        (work / "unpacking").rename(source)
    site = _install_wheels(work)
    objects = work / backend
    options = [*_OPTIONS, *(f"LLAMA_BUILD_{part}=OFF" for part in _LEFT_OUT)]
    if backend == "cuda":
        options += ["GGML_CUDA=ON", f"CMAKE_CUDA_ARCHITECTURES={architecture}", *_fill_toolkit(work, site)]
    defines = [f"-D{option}" for option in options]
    defines += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    subprocess.run(["cmake", "-S", source / "vendor" / "llama.cpp", "-B", objects, *defines], check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    subprocess.run(["cmake", "--build", objects, "--target", "llama", "--parallel", jobs], check=True)
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT, source, site))),
        "LLAMA_CPP_LIB_PATH": str(objects / "bin"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def _fill_toolkit(work, site):
    """Options that let NVIDIA's Python packages stand in for what the CUDA toolkit lacks."""
    packages = [folder for place in (site, *sys.path) if (folder := Path(place, "nvidia")).is_dir()]
    headers = [
        file for folder in packages for name in ("nvml.h", "cublas_v2.h") for file in folder.rglob(name)
    ]
    links = work / "libraries"
    links.mkdir(exist_ok=True)
    for store in (file for folder in packages for file in folder.rglob("libcublas*.so.*")):
        for name in (store.name, store.name.partition(".")[0] + ".so"):
            if not (links / name).exists():
                (links / name).symlink_to(store)
    includes = " ".join(f"-isystem {folder}" for folder in sorted({header.parent for header in headers}))
    # Without virtual memory management, the build need not link against the driver.
    return [f"CMAKE_CUDA_FLAGS={includes}", f"CMAKE_SYSTEM_LIBRARY_PATH={links}", "GGML_CUDA_NO_VMM=ON"]


def _install_wheels(work):
    """Into a folder named after them, which it returns. The machine may have no pip, so they are unzipped."""
    version = "{}.{}".format(*sys.version_info)
    wheels = list(wheels_for(version).glob("*.whl"))
    if not wheels:
        sys.exit(f"The kit has no wheels for this Python. Pack it with --pack {version}.")
    site = work / f"site-{zlib.crc32(' '.join(sorted(wheel.name for wheel in wheels)).encode()):x}"
    if site.exists():
        return site
    unpacking = site.with_name("unpacking")
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(unpacking)
    # The report asks the installed packages for their versions.
    own_release = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    for name, release in {"branchline": own_release, "llama_cpp_python": engine_release()}.items():
        metadata = unpacking / f"{name}-{release}.dist-info" / "METADATA"
        metadata.parent.mkdir()
        metadata.write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n")
    return unpacking.rename(site)
