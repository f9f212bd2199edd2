"""Installing the build of the engine that suits this computer, and falling back when one does not work."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import urlopen

from steps import StepError, step

from engine.loading.cards import Card
from engine.loading.visual_cpp import missing_runtime_advice

MAKERS_INDEX = "https://abetlen.github.io/llama-cpp-python/whl"
BUILDS = ("cu130", "cu124", "vulkan", "metal", "cpu", "source")
COMPILER_ADVICE = (
    "To compile the engine, install a C++ compiler: build-essential on Debian and Ubuntu, "
    "the Visual Studio Build Tools on Windows, `xcode-select --install` on macOS."
)

_CUDA_RUNTIMES = {
    "cu130": ["nvidia-cuda-runtime>=13,<14", "nvidia-cublas>=13,<14"],
    "cu124": ["nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12"],
}
# A card that the build has no code for, such as an RTX 50, has it compiled at the first use.
_TRIAL_SECONDS = 600


class DownloadError(StepError):
    """It says nothing against the build, which may arrive another time."""


class ComputerError(Exception):
    """No other build would do better."""


@dataclass
class Choice:
    """What the launcher remembers from one start to the next."""

    requirement: str = ""
    build: str = ""  # the one that is installed and works
    unfetched: list[str] = field(default_factory=list)  # better ones, to be tried again at the next start
    account: list[str] = field(default_factory=list)

    def write(self, path: Path) -> None:
        """As plain lines, which `branchline doctor` prints."""
        facts = [f"Installed: {self.requirement}"]
        if self.unfetched:
            facts.append(f"To try again: {' '.join(self.unfetched)}")
        path.write_text("\n".join([*facts, *self.account]), "utf-8")

    @classmethod
    def read(cls, path: Path) -> "Choice":
        text = path.read_text("utf-8") if path.exists() else ""

        def fact(pattern: str) -> str:
            return "".join(re.findall(pattern, text, re.MULTILINE)[:1])

        build = fact(r"^The (\w+) build of the engine is installed")
        return cls(fact(r"^Installed: (.+)"), build, fact(r"^To try again: (.+)").split())


def has_compiler() -> bool:
    return any(map(shutil.which, ("c++", "g++", "clang++", "cl")))


def builds_for(cards: Sequence[Card], compiler: bool) -> list[str]:
    """Best first. Without a card, a build for this very CPU beats the makers' general one."""
    if not cards:
        return ["source" if compiler else "cpu"]
    card = cards[0]
    builds = []
    if card.cuda >= (13, 0) and card.capability >= 7.5:
        builds.append("cu130")
    if card.cuda >= (12, 4):
        builds.append("cu124")
    builds.append("metal" if card.vendor == "Apple" else "vulkan")
    builds.append("cpu")
    if compiler:
        builds.append("source")
    return builds


@dataclass
class Installer:
    python: Path
    requirement: str
    index: str
    log: Path
    installed: str = ""  # a build that is known to be there and to work

    def install_first_working(self, builds: Sequence[str]) -> Choice:
        choice = Choice(self.requirement)
        for build in builds:
            try:
                if build != self.installed:
                    self._install(build)
                    self._try(build)
            except StepError as error:
                reason = str(error).strip().rpartition("\n")[2]
                if isinstance(error, DownloadError):
                    choice.unfetched.append(build)
                    choice.account.append(
                        f"The {build} build of the engine could not be downloaded: {reason}"
                    )
                else:
                    choice.account.append(f"The {build} build of the engine was passed over: {reason}")
                print(choice.account[-1], file=sys.stderr)
            else:
                choice.build = build
                choice.account.append(f"The {build} build of the engine is installed.")
                return choice
        if choice.unfetched:
            raise StepError("The engine could not be downloaded. Check the connection, and start again.")
        raise StepError("No build of the engine works here. " + ("" if has_compiler() else COMPILER_ADVICE))

    def _install(self, build: str) -> None:
        """The build that is there is replaced only once its successor has arrived."""
        afresh = ["install", "--force-reinstall", "--no-deps"]
        if build == "source":
            self.installed = ""
            options = ["--verbose"]
            if "CMAKE_ARGS" in os.environ:  # pip's cache may hold a wheel that was built with others
                options.append("--no-cache-dir")
            self._pip(
                "Building the engine (some minutes, the first time)", *afresh, self.requirement, *options
            )
        else:
            with TemporaryDirectory() as folder:
                wheel = self._fetch(build, Path(folder))
                if runtimes := _CUDA_RUNTIMES.get(build):
                    self._download("Fetching NVIDIA's libraries", "install", *runtimes)
                self.installed = ""
                self._pip(f"Installing the {build} build", *afresh, str(wheel))
        self._download("Installing what the engine needs", "install", self.requirement)

    def _fetch(self, build: str, folder: Path) -> Path:
        """Binaries only, or pip would quietly compile for the CPU when the index lacks this version."""
        page = f"{self.index.rstrip('/')}/{build}/llama-cpp-python/"
        options = ["--no-deps", "--no-index", f"--find-links={page}", "--only-binary=:all:", "--retries=1"]
        try:
            title = f"Fetching the makers' {build} build of the engine"
            self._download(title, "download", self.requirement, f"--dest={folder}", *options)
        except DownloadError as error:
            if "No matching distribution" not in str(error):
                raise
            # pip says the same of an index that lacks the build and of one that it could not reach.
            if problem := _problem_reaching(page):
                raise DownloadError(problem) from error
            raise StepError(str(error)) from error
        return next(folder.iterdir())

    def _download(self, title: str, *arguments: str) -> None:
        try:
            self._pip(title, *arguments)
        except StepError as error:
            raise DownloadError(str(error)) from error

    def _pip(self, title: str, *arguments: str) -> None:
        step(title, [str(self.python), "-m", "pip", "--disable-pip-version-check", *arguments], self.log)

    def _try(self, build: str) -> None:
        """In a child process, since a build for another CPU dies of an illegal instruction."""
        print("Trying it (a new card can take some minutes, the first time)", file=sys.stderr)
        trial = Path(__file__).with_name("trial.py")
        try:
            done = subprocess.run([self.python, trial], capture_output=True, timeout=_TRIAL_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise StepError("it hung in its trial") from error
        if done.returncode == 1:
            if advice := missing_runtime_advice():
                raise ComputerError(advice)
            raise StepError(done.stderr.decode(errors="replace"))
        if done.returncode:
            where = "card" if b"CPU" in done.stdout else "CPU"
            raise StepError(f"it crashed in its trial on the {where} (code {done.returncode})")
        if build not in ("cpu", "source") and b"card" not in done.stdout:
            raise StepError("it found no graphics card that it can use")


def _problem_reaching(page: str) -> str:
    """Empty if the index answers, even if only to say that it has no such page."""
    try:
        if page.startswith(("http:", "https:")):
            urlopen(page, timeout=20).close()
    except HTTPError as error:
        return "" if error.code == HTTPStatus.NOT_FOUND else str(error)
    except (OSError, HTTPException) as error:
        return str(error)
    return ""
