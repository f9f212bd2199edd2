"""Check a package as a user gets it: outside the checkout, it opens its window and answers a question."""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from engine.sources.starter import ensure_starter

ROOT = Path(__file__).resolve().parent.parent
QUESTION = "What is the capital of France?"
ANSWER = "Paris"
PATIENCE_SECONDS = 120


def from_wheel(scratch: Path) -> Path:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, ROOT], check=True)
    return _install(scratch, str(next(scratch.glob("*.whl"))))


def from_git(scratch: Path) -> Path:
    return _install(scratch, f"git+{ROOT.as_uri()}")


def from_frozen(scratch: Path) -> Path:
    return shutil.copytree(ROOT / "dist" / "branchline", scratch / "branchline", symlinks=True)


def _install(scratch: Path, requirement: str) -> Path:
    venv.create(scratch / "environment", with_pip=True)
    programs = scratch / "environment" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([programs / "pip", "install", "-q", "--no-compile", requirement], check=True)
    return programs


def check(programs: Path, scratch: Path) -> None:
    """The window is asked through its endpoint. Nothing else is on the path."""
    model = ensure_starter(ROOT / "build" / "downloads", lambda label, fraction: True)
    data = scratch / "data"
    command = [str(programs / "branchline"), f"--model={model}", f"--data-dir={data}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment |= {"PATH": str(programs), "QT_QPA_PLATFORM": os.environ.get("QT_QPA_PLATFORM", "offscreen")}
    asked = [*command, "ask", "--temperature", "0", QUESTION]
    _expect(subprocess.check_output(asked, cwd=scratch, env=environment, text=True), "ask")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    data.mkdir(exist_ok=True)
    (data / "settings.json").write_text(json.dumps({"endpoint": {"enabled": True, "port": port}}))
    with subprocess.Popen(command, cwd=scratch, env=environment) as window:
        try:
            _expect(_ask_endpoint(port, window), "the window")
        finally:
            window.terminate()
    log = (data / "logs" / "branchline.log").read_text("utf-8")
    if " ERROR " in log:
        sys.exit(log)


def _ask_endpoint(port: int, window: "subprocess.Popen[bytes]") -> str:
    body = json.dumps({"messages": [{"role": "user", "content": QUESTION}], "temperature": 0}).encode()
    url = f"http://127.0.0.1:{port}/v1/chat/completions"
    deadline = time.monotonic() + PATIENCE_SECONDS
    while window.poll() is None and time.monotonic() < deadline:
        try:
            with build_opener(ProxyHandler({})).open(url, body, PATIENCE_SECONDS) as response:
                return str(json.load(response)["choices"][0]["message"]["content"])
        except OSError:
            time.sleep(0.2)
    return "no answer"


def _expect(answer: str, source: str) -> None:
    print(f"{source}: {answer.strip()}")
    if ANSWER not in answer:
        sys.exit(f"The answer should name {ANSWER}.")


KINDS: dict[str, Callable[[Path], Path]] = {"wheel": from_wheel, "git": from_git, "frozen": from_frozen}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    with TemporaryDirectory() as folder:
        check(KINDS[parser.parse_args().kind](Path(folder)), Path(folder))
