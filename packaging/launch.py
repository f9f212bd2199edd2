"""Set Branchline up in an environment of its own, then run it. Needs only Python.

python packaging/launch.py [ARGUMENTS]         open the window, or run any `branchline` command
python packaging/launch.py test [ARGUMENTS]    run the tests
python packaging/launch.py install             only set up, with the development tools
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOG = ROOT / "build" / "install.log"
MAKERS_CPU_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl/cpu"

# Where Debian's name for a library's package cannot be made from the library's own.
DEBIAN_PACKAGES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libz.so.1": "zlib1g",
}


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Branchline needs Python 3.11 or later. This is {sys.version.split()[0]}.")
    command = arguments[0] if arguments else ""
    install(".[dev]" if command in ("test", "install") else ".")
    if command == "install":
        return 0
    if command == "test":
        check_qt_libraries("libqoffscreen.so")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    if not {"ask", "-h", "--help", "--version"} & set(arguments):
        check_qt_libraries("libqxcb.so")
    line = [str(PYTHON), "-P", "-m", "app", *arguments]
    if os.name == "posix":
        os.execv(PYTHON, line)  # so that signals reach the application
    return subprocess.call(line)


def install(target: str) -> None:
    """Does nothing if this pyproject.toml was installed before."""
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    stamp, digest = ENVIRONMENT / "installed", hashlib.sha256(f"{ROOT} {project}".encode()).hexdigest()
    if stamp.exists() and stamp.read_text() in (f"{digest} {target}", f"{digest} .[dev]"):
        return
    if not stamp.exists():
        advice = "On Debian and Ubuntu: sudo apt install python3-venv"
        step("Making an environment in .venv", [sys.executable, "-m", "venv", str(ENVIRONMENT)], advice)
    pip = [str(PYTHON), "-m", "pip", "install"]
    engine = re.findall(r"llama-cpp-python==[\d.]+", project)[0]
    if any(map(shutil.which, ("c++", "g++", "clang++", "cl"))):
        step("Building the engine (some minutes, the first time)", [*pip, "--verbose", engine])
    else:
        wheel = ["--only-binary=llama-cpp-python", f"--extra-index-url={MAKERS_CPU_WHEELS}", engine]
        advice = (
            "Without it the engine must be compiled. Install a C++ compiler: build-essential on Debian and "
            "Ubuntu, the Visual Studio Build Tools on Windows, `xcode-select --install` on macOS."
        )
        step("Fetching the makers' build of the engine", [*pip, *wheel], advice)
    step("Installing the other libraries", [*pip, "--editable", target])
    stamp.write_text(f"{digest} {target}")


def step(title: str, command: "list[str]", advice: str = "") -> None:
    """Run a command, showing the time that it has taken and how far a compilation is."""
    LOG.parent.mkdir(exist_ok=True)
    began, live = time.monotonic(), sys.stderr.isatty()
    print(title, end="" if live else "\n", file=sys.stderr, flush=True)
    with LOG.open("wb") as log:
        process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=subprocess.STDOUT)
        while not finishes_within(process, 1 if live else 20):
            compiled = re.findall(r"\[(\d+/\d+)\]", LOG.read_text("utf-8", "replace"))
            progress = f"{time.monotonic() - began:.0f} s" + (f", {compiled[-1]} files" if compiled else "")
            print(
                f"\r{title}: {progress}" if live else f"  {progress}\n", end="", file=sys.stderr, flush=True
            )
    if live:
        print(file=sys.stderr)
    if process.returncode:
        ending = "\n".join(LOG.read_text("utf-8", "replace").splitlines()[-12:])
        sys.exit(f"{ending}\n\nThat step failed; all its output is in {LOG}. {advice}")


def finishes_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def check_qt_libraries(plugin: str) -> None:
    """Qt's own complaint about a missing system library does not say which."""
    plugins = list(ENVIRONMENT.glob(f"lib/*/site-packages/PySide6/Qt/plugins/platforms/{plugin}"))
    if plugins and shutil.which("ldd"):
        report = subprocess.run(["ldd", plugins[0]], capture_output=True, text=True).stdout
        if missing := sorted(set(re.findall(r"(\S+) => not found", report))):
            packages = " ".join(sorted(set(map(debian_package, missing))))
            sys.exit(f"Qt needs {', '.join(missing)}.\nOn Debian and Ubuntu: sudo apt install {packages}")


def debian_package(library: str) -> str:
    name, _, version = library.lower().partition(".so.")
    return DEBIAN_PACKAGES.get(library, f"{name}{'-' * name[-1].isdigit()}{version}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
