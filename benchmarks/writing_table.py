"""The writing benchmark's results as one Markdown table. A ratio above 1 means faster."""

from statistics import median

from benchmarks.contenders import BASELINE, PEER, SPECULATING_PEERS
from benchmarks.writing_scenarios import BY_RATE, Result, tokens_a_pass

_DRAWING_SECONDS = 0.033  # what the window may add to the engine's time
_HEADINGS = [
    "Scenario",
    "Contender",
    "Result",
    "Over llama-server",
    "Over its best flag",
    "Over the baseline",
    "Tokens",
    "Tokens a pass",
    "Notes",
]


def table(results):
    """`results` holds each round's outcome by scenario and contender. Empty columns are left out."""
    rows = [row for scenario, outcomes in results.items() for row in _rows(scenario, outcomes)]
    columns = [column for column in zip(_HEADINGS, *rows, strict=True) if any(column[1:])]
    padded = []
    for heading, *cells in columns:
        width = max(map(len, (heading, *cells)))
        padded.append([cell.ljust(width) for cell in (heading, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def _rows(scenario, outcomes):
    measured = {
        contender: [outcome for outcome in rounds if isinstance(outcome, Result)]
        for contender, rounds in outcomes.items()
    }
    speeds = {contender: _speed(scenario, results) for contender, results in measured.items() if results}
    best_flag = max((speeds[peer] for peer in SPECULATING_PEERS if peer in speeds), default=None)
    for contender, results in measured.items():
        notes = [outcome for outcome in outcomes[contender] if isinstance(outcome, str)]
        cells = [""] * 6
        if results:
            speed = speeds[contender]
            figure = f"{speed:.1f} tokens/s" if scenario in BY_RATE else f"{1 / speed:.3f} s"
            others = (speeds.get(PEER), best_flag, speeds.get(BASELINE))
            cells = [
                figure,
                *(f"{speed / other:.2f}" if other else "" for other in others),
                *_tokens(results),
            ]
            notes += _allowance(results)
        yield [scenario, contender, *cells, "; ".join(notes)]


def _speed(scenario, results):
    """Tokens a second over all rounds, or else the inverse of the median seconds."""
    if scenario in BY_RATE:
        return sum(result.tokens for result in results) / sum(result.seconds for result in results)
    return 1 / median(result.seconds for result in results)


def _tokens(results):
    written = sum(result.tokens for result in results)
    return [str(written), f"{tokens_a_pass(results):.2f}"] if written else ["", ""]


def _allowance(results):
    one_pass = median(result.pass_seconds for result in results)
    target = 2 * one_pass + _DRAWING_SECONDS
    return [f"a pass {one_pass:.3f} s, so the target is {target:.3f} s"] if one_pass else []
