"""Time to the first token on a revisit, beside llama-server at its defaults. Needs a display."""

import argparse
import tempfile
from collections import defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import median

from PySide6.QtWidgets import QApplication

from benchmarks.contenders import BASELINE, ENDPOINT, PEER, SLOTS, WINDOW, add_shared_options, start
from benchmarks.scenarios import NAMES, Scenarios
from benchmarks.subjects import subject

CONTENDERS = (PEER, SLOTS, BASELINE, ENDPOINT, WINDOW)
_COLORS = {PEER: "#a5a9a6", ENDPOINT: "#7cc7b2", WINDOW: "#0d7a62"}  # of those that the chart shows


def measure(arguments, model, name, scale):
    """Each contender's answers in all rounds. A round gives all one seed, and turns the order."""
    contenders = [contender for contender in arguments.contenders if contender != SLOTS or name == "restart"]
    answers = defaultdict(list)
    for round in range(arguments.rounds):
        seed = f"{arguments.seed} {round} {name} {scale}"
        for contender in reversed(contenders) if round % 2 else contenders:
            with (
                tempfile.TemporaryDirectory() as folder,
                closing(start(contender, arguments, model, Path(folder))) as client,
            ):
                revisits = getattr(Scenarios(client, seed, scale), name)()
            answers[contender] += revisits
            print(f"  round {round + 1}, {name}, {contender}: {median_ms(revisits):,.1f} ms", flush=True)
    return answers


def median_ms(answers):
    return median(answer.first_token_ms for answer in answers)


def summary(answers, rounds):
    times = {contender: median_ms(each) for contender, each in answers.items()}
    cells = []
    for contender, ms in times.items():
        over_peer = f"{times[PEER] / ms:.2f}x, " if PEER in times else ""
        read_tokens = sum(answer.read_tokens for answer in answers[contender]) // rounds
        cells.append(f"{contender} {ms:,.0f} ms ({over_peer}read {read_tokens:,})")
    if BASELINE in times and ENDPOINT in times:
        cells.append(f"the endpoint is {times[BASELINE] / times[ENDPOINT]:.2f}x as fast as the baseline")
    steps = [answer.step_ms for answer in answers.get(WINDOW, []) if answer.step_ms]
    if steps:
        cells.append(f"a decode step {median(steps):.0f} ms")
    return "; ".join(cells)


def draw(results, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 3.8), layout="constrained")
    for offset, (contender, color) in enumerate(_COLORS.items()):
        times = [median_ms(answers[contender]) for answers in results.values()]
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


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add_shared_options(parser)
    parser.add_argument("--scenarios", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, help="all by default")
    parser.add_argument("--scales", nargs="+", type=float, default=[0.3, 1])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw the last scale into this file")
    arguments = parser.parse_args()
    if not arguments.contenders:
        arguments.contenders = [each for each in CONTENDERS if each != BASELINE or arguments.baseline]
    if BASELINE in arguments.contenders and not arguments.baseline:
        parser.error("the baseline needs --baseline DIR")
    if arguments.chart and not set(_COLORS) <= set(arguments.contenders):
        parser.error(f"the chart needs the contenders {', '.join(_COLORS)}")
    return arguments


def main():
    arguments = parse_arguments()
    results = {}
    with subject(arguments.model) as (model, _):
        print(f"{model.name}, seed {arguments.seed}", flush=True)
        for scale, name in product(arguments.scales, arguments.scenarios):
            results[name] = measure(arguments, model, name, scale)
            print(f"{name}, scale {scale}: {summary(results[name], arguments.rounds)}", flush=True)
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    application = QApplication([])
    main()
