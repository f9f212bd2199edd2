"""Set Branchline up in an environment of its own, then run it. Needs only Python.

python packaging/launch.py [ARGUMENTS]         open the window, or run any `branchline` command
python packaging/launch.py test [ARGUMENTS]    run the tests
python packaging/launch.py install             only set up, with the development tools
python packaging/launch.py freeze              build dist/branchline, which runs without Python
python packaging/launch.py check KIND          try the wheel, git or frozen package outside the checkout

--engine BUILD and --engine-index URL choose the engine's build, and where it comes from.
"""

import argparse
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"Branchline needs Python 3.11 or later. This is {sys.version.split()[0]}.")

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))

from engine_builds import BUILDS, MAKERS_INDEX, Choice, ComputerError, Installer, builds_for, has_compiler  # noqa: E402
from steps import StepError, step  # noqa: E402

from engine.loading.cards import find_cards  # noqa: E402

ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOG = ROOT / "build" / "install.log"
TOOLS = {
    "test": ["-m", "pytest"],
    "freeze": ["-m", "PyInstaller", "--noconfirm", "--log-level=WARN", "packaging/branchline.spec"],
    "check": ["packaging/check.py"],
}
WINDOWLESS = {"ask", "bench", "doctor", "export", "extract", "import", "serve", "-h", "--help", "--version"}

# Where Debian's name for a library's package cannot be made from the library's own.
DEBIAN_PACKAGES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libz.so.1": "zlib1g",
}


def main() -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--engine", choices=["auto", *BUILDS])
    parser.add_argument("--engine-index", default=MAKERS_INDEX)
    options, arguments = parser.parse_known_args()
    command = arguments[0] if arguments else ""
    try:
        make_environment()
        install_engine(options.engine, options.engine_index)
        install_project("[dev]" if command in (*TOOLS, "install") else "")
    except ComputerError as error:
        sys.exit(str(error))
    except StepError as error:
        sys.exit(f"{error}\n\nThe set-up failed. The last step's output is in {LOG}.")
    if command == "install":
        return 0
    if command in TOOLS:
        check_qt_libraries("libqoffscreen.so")
        return subprocess.call([PYTHON, *TOOLS[command], *arguments[1:]], cwd=ROOT)
    if not WINDOWLESS & set(arguments):
        check_qt_libraries("libqxcb.so")
    line = [str(PYTHON), "-P", "-m", "app", *arguments]
    if os.name == "posix":
        os.execv(PYTHON, line)  # so that signals reach the application
    # The application hears Ctrl+C too, and ends in its own time.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(line)


def make_environment() -> None:
    if not any(PYTHON.parent.glob("pip*")):
        try:
            step("Making an environment in .venv", [sys.executable, "-m", "venv", str(ENVIRONMENT)], LOG)
        except StepError as error:
            raise StepError(f"{error}\nOn Debian and Ubuntu: sudo apt install python3-venv") from error


def install_engine(wanted: str | None, index: str) -> None:
    """Once for each version of the engine, unless a build is asked for or a better one failed to arrive."""
    requirement = re.findall(r"llama-cpp-python==[\d.]+", (ROOT / "pyproject.toml").read_text("utf-8"))[0]
    notes = ENVIRONMENT / "engine-choice.txt"
    earlier = Choice.read(notes)
    installer = Installer(PYTHON, requirement, index, LOG)
    if wanted in BUILDS:
        builds = [wanted]
    elif wanted or earlier.requirement != requirement or not earlier.build:
        builds = builds_for(find_cards(), has_compiler())
    elif earlier.unfetched:
        builds = [*earlier.unfetched, earlier.build]
        installer.installed = earlier.build
    else:
        return
    try:
        choice = installer.install_first_working(builds)
    finally:
        if not installer.installed:  # what the notes speak of has been replaced
            notes.unlink(missing_ok=True)
    choice.write(notes)


def install_project(extras: str) -> None:
    """Does nothing if this pyproject.toml was installed before."""
    stamp = ENVIRONMENT / "installed"
    digest = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() not in (digest + extras, f"{digest}[dev]"):
        step(
            "Installing the other libraries",
            [str(PYTHON), "-m", "pip", "install", "-e", f"{ROOT}{extras}"],
            LOG,
        )
        stamp.write_text(digest + extras)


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
    sys.exit(main())
