"""Time to the first token on a revisit, beside llama-server at its defaults. Needs a display."""

import argparse
import random
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from PySide6.QtWidgets import QApplication

from benchmarks.contenders import BASELINE, ENDPOINT, PEER, SLOTS, WINDOW, add_program_options, start
from benchmarks.scenarios import NAMES, Scenarios
from benchmarks.subjects import MODEL_HELP, subject


def measure(arguments, model, name, scale):
    """Each contender's median over all revisits. A round gives all one fresh seed, and turns the order."""
    answers = defaultdict(list)
    takes_part = {
        PEER: True,
        SLOTS: name == "restart",
        BASELINE: arguments.baseline is not None,
        ENDPOINT: True,
        WINDOW: not arguments.no_window,
    }
    contenders = [contender for contender in takes_part if takes_part[contender]]
    for round in range(arguments.rounds):
        seed = random.randrange(2**31)
        for contender in contenders[:: -1 if round % 2 else 1]:
            with (
                tempfile.TemporaryDirectory() as folder,
                closing(start(contender, arguments, model, Path(folder))) as client,
            ):
                answers[contender] += getattr(Scenarios(client, seed, scale), name)()
    times = {contender: median(a.first_token_ms for a in each) for contender, each in answers.items()}
    reads = {
        contender: sum(a.read_tokens for a in each) // arguments.rounds for contender, each in answers.items()
    }
    cells = [
        f"{who} {ms:,.0f} ms ({times[PEER] / ms:.2f}x, read {reads[who]:,})" for who, ms in times.items()
    ]
    if BASELINE in times:
        cells.append(f"the endpoint is {times[BASELINE] / times[ENDPOINT]:.2f}x as fast as the baseline")
    if steps := [answer.step_ms for answer in answers[WINDOW] if answer.step_ms]:
        cells.append(f"a decode step {median(steps):.0f} ms")
    print(f"{name}, scale {scale}: {'; '.join(cells)}", flush=True)
    return times


def draw(results, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 3.8), layout="constrained")
    for offset, (contender, color) in enumerate(
        {PEER: "#a5a9a6", ENDPOINT: "#7cc7b2", WINDOW: "#0d7a62"}.items()
    ):
        times = [each[contender] for each in results.values()]
        label = contender if contender == PEER else f"Branchline's {contender}"
        bars = axes.barh(
            [row + (offset - 1) * 0.28 for row in range(len(times))], times, 0.26, color=color, label=label
        )
        axes.bar_label(bars, [f"{ms:,.0f}" for ms in times], padding=3, fontsize=8)
    axes.set_yticks(range(len(results)), list(results))
    axes.set(
        xscale="log", xlabel="Milliseconds to the first token on a revisit (logarithmic)", xlim=(5, None)
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_options(parser)
    parser.add_argument("--model", default="starter", help=MODEL_HELP)
    parser.add_argument("--scenarios", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--scales", nargs="+", type=float, default=[0.3, 1])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-window", action="store_true")
    parser.add_argument("--chart", type=Path, help="draw the last scale into this file")
    arguments = parser.parse_args()
    application = QApplication([])
    with subject(arguments.model) as (model, _):
        for scale in arguments.scales:
            results = {name: measure(arguments, model, name, scale) for name in arguments.scenarios}
    if arguments.chart:
        draw(results, arguments.chart)
