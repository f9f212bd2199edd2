"""On a machine with an NVIDIA card and no network: build the engine, run the state tests, and benchmark.

First pack the kit on a machine that has a network. Each step keeps its result under build/card, so
running the command again goes on where a time limit cut it off.
"""

import argparse
import subprocess
import sys

from benchmarks.card.build import build_engine
from benchmarks.card.kit import ROOT, SOURCE, pack

WORK = ROOT / "build" / "card"
REVISIT_TOKENS = 19_000
WRITE_MODEL = """
import sys
from pathlib import Path
from tests.models import write_model
from tests.shapes import REAL_SHAPES
family, shape = REAL_SHAPES[sys.argv[1]]
write_model(Path(sys.argv[2]), family, shape=shape)
"""


def run(arguments):
    if not SOURCE.exists():
        sys.exit("The kit is missing. On a machine with a network, run this with --pack.")
    results = WORK / f"results-{arguments.backend}"
    results.mkdir(parents=True, exist_ok=True)
    environment = build_engine(WORK, arguments.backend, arguments.architecture)

    def python(*command):
        return subprocess.run(
            [sys.executable, *command],
            cwd=ROOT,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def recorded(name, *command):
        """Only what passed is kept, so a step that failed runs again."""
        result = results / f"{name}.txt"
        if not result.exists():
            done = python(*command)
            if done.returncode:
                print(f"\n== {name}: FAILED\n{done.stdout.decode(errors='replace')}", flush=True)
                return False
            result.write_bytes(done.stdout)
        print(f"\n== {name}\n{result.read_text('utf-8')}", flush=True)
        return True

    trial = python("packaging/trial.py")
    if trial.returncode or (arguments.backend == "cuda" and b"It ran on the card." not in trial.stdout):
        sys.exit(f"{trial.stdout.decode(errors='replace')}\nThe build does not run on a card.")
    passed = []
    for name in arguments.models:
        model = WORK / f"{name}.gguf"
        options = [f"--model={model}", f"--data-dir={WORK / 'data'}", f"--tokens={arguments.tokens}"]
        steps = {
            f"{name}, {arguments.tokens} tokens": ["app", "bench", *options],
            f"{name}, passes": ["benchmarks.passes", model, f"--depth={arguments.tokens // 3 or 256}"],
        }
        if not all((results / f"{report}.txt").exists() for report in steps):
            python("-c", WRITE_MODEL, name, model).check_returncode()
        passed += [recorded(report, "-m", *command) for report, command in steps.items()]
        model.unlink(missing_ok=True)
    # The kit does not build the library that reads images.
    options = ["-q", "--disable-warnings", "--tb=short", "-m", "state", "-k", "not image"]
    for path in sorted(ROOT.glob("tests/engine/*.py")):
        if "mark.state" in path.read_text("utf-8"):
            passed.append(recorded(path.stem, "-m", "pytest", *options, path))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.card", description=__doc__)
    parser.add_argument("--pack", metavar="PYTHON", help="only pack the kit, for this version, such as 3.12")
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda", help="cpu is a rehearsal")
    parser.add_argument("--architecture", default="native", help="of CUDA, such as 89")
    parser.add_argument("--models", nargs="+", default=["qwen-9b", "gemma-12b"], help="from tests/shapes.py")
    parser.add_argument("--tokens", type=int, default=REVISIT_TOKENS, help="0: as many as fit in a minute")
    given = parser.parse_args()
    sys.exit(pack(given.pack) if given.pack else run(given))
