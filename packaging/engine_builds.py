"""Installing the build of the engine that suits this computer, and falling back when one does not work."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps import StepError, step

from engine.loading.cards import Card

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
_TRIAL = "import engine.native, llama_cpp as c; c.llama_backend_init(); print(c.llama_supports_gpu_offload())"


def has_compiler() -> bool:
    return any(map(shutil.which, ("c++", "g++", "clang++", "cl")))


def builds_for(cards: Sequence[Card], compiler: bool) -> list[str]:
    """Best first. Without a card, a build for this very CPU beats the makers' general one."""
    if not cards:
        return ["source" if compiler else "cpu"]
    card = cards[0]
    cuda = ["cu130"] * (card.cuda >= (13, 0) and card.capability >= 7.5) + ["cu124"] * (card.cuda >= (12, 4))
    return [*cuda, "metal" if card.vendor == "Apple" else "vulkan", "cpu", *["source"] * compiler]


@dataclass(frozen=True)
class Installer:
    python: Path
    requirement: str
    index: str
    root: Path  # of the checkout
    log: Path

    def install_first_working(self, builds: Sequence[str]) -> list[str]:
        """Returns an account of what was tried."""
        account = []
        for build in builds:
            try:
                self._install(build)
                self._try(build)
            except StepError as error:
                reason = str(error).strip().rpartition("\n")[2]
                account.append(f"The {build} build of the engine was passed over: {reason}")
                print(account[-1], file=sys.stderr)
            else:
                return [*account, f"The {build} build of the engine is installed."]
        raise StepError("No build of the engine works here. " + ("" if has_compiler() else COMPILER_ADVICE))

    def _install(self, build: str) -> None:
        pip = [str(self.python), "-m", "pip", "install"]
        afresh = [*pip, "--force-reinstall", "--no-deps", self.requirement]
        if build == "source":
            options = ["--verbose", *["--no-cache-dir"] * ("CMAKE_ARGS" in os.environ)]
            step("Building the engine (some minutes, the first time)", [*afresh, *options], self.log)
        else:  # binaries only, or pip would quietly compile for the CPU when the index lacks this version
            page = f"{self.index.rstrip('/')}/{build}/llama-cpp-python/"
            options = ["--no-index", f"--find-links={page}", "--only-binary=:all:", "--retries=1"]
            step(f"Fetching the makers' {build} build of the engine", [*afresh, *options], self.log)
        step(
            "Installing what the engine needs",
            [*pip, self.requirement, *_CUDA_RUNTIMES.get(build, [])],
            self.log,
        )

    def _try(self, build: str) -> None:
        """In a child process, since a build for another CPU dies of an illegal instruction."""
        try:
            done = subprocess.run(
                [self.python, "-c", _TRIAL], cwd=self.root, capture_output=True, timeout=120
            )
        except subprocess.TimeoutExpired as error:
            raise StepError("it hung while starting") from error
        if done.returncode == 1:
            raise StepError(done.stderr.decode(errors="replace"))
        if done.returncode:
            raise StepError(f"it crashed while starting (code {done.returncode})")
        if build not in ("cpu", "source") and b"True" not in done.stdout:
            raise StepError("it found no graphics card that it can use")
