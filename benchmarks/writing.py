"""How fast replies are written, beside llama-server with and without speculation. Needs a display."""

import argparse
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import chain, islice

import openai
from PySide6.QtWidgets import QApplication

from benchmarks.contenders import (
    BASELINE,
    ENDPOINT,
    PEER,
    SPECULATING_PEERS,
    WINDOW,
    add_shared_options,
    start,
)
from benchmarks.scenarios import say
from benchmarks.subjects import subject
from benchmarks.texts import texts_by_round
from benchmarks.writing_scenarios import BY_RATE, BY_SECONDS, WITH_A_PLOT, NotMeasuredError, WritingScenarios
from benchmarks.writing_table import table

SCENARIOS = (*BY_RATE, *BY_SECONDS)
_FOR_SERVERS = (*BY_RATE, "fan", "choices", "interrupt")
SCENARIOS_OF = {
    PEER: _FOR_SERVERS,
    **dict.fromkeys(SPECULATING_PEERS, ("code", "proofread", "sibling")),
    BASELINE: _FOR_SERVERS,
    ENDPOINT: _FOR_SERVERS,
    WINDOW: (*BY_RATE, "choices", "busy"),
}


def contender_with_scenarios(text):
    """`window` stands for all that the window can do, and `window:code,busy` for those two."""
    contender, _, listed = text.partition(":")
    if contender not in SCENARIOS_OF:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SCENARIOS_OF)}")
    possible = SCENARIOS_OF[contender]
    scenarios = listed.split(",") if listed else possible
    if not set(scenarios) <= set(possible):
        raise argparse.ArgumentTypeError(f"{contender} can do {', '.join(possible)}")
    return contender, scenarios


def chosen_contenders(arguments):
    """The contenders of each chosen scenario that has any."""
    chosen = dict(arguments.contenders or SCENARIOS_OF)
    if not arguments.baseline:
        chosen.pop(BASELINE, None)
    by_scenario = {
        scenario: [contender for contender in chosen if scenario in chosen[contender]]
        for scenario in arguments.scenarios
    }
    return {scenario: contenders for scenario, contenders in by_scenario.items() if contenders}


def start_warm(contender, arguments, model, folder):
    folder.mkdir()
    client = start(contender, arguments, model, folder)
    if contender == WINDOW:  # a server has answered once by now, to show that it is up
        client.ask([say("user", "Hello")])
    client.settle()
    return client


def measure(client, scenario, texts):
    """A result, or a few words on why there is none."""
    try:
        return getattr(WritingScenarios(client, texts), scenario)()
    except openai.BadRequestError:
        return "refused"
    except NotMeasuredError as error:
        return str(error)
    finally:
        client.settle()


def run(clients, contenders_by_scenario, rounds, results):
    """The machine's speed drifts, so contenders take turns at each scenario, in an order that alternates."""
    for round, texts in enumerate(rounds):
        for scenario, contenders in contenders_by_scenario.items():
            for contender in reversed(contenders) if round % 2 else contenders:
                result = measure(clients[contender], scenario, texts)
                results[scenario][contender].append(result)
                print(f"round {round + 1}, {scenario}, {contender}: {result}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_shared_options(parser)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument(
        "--contenders",
        nargs="+",
        type=contender_with_scenarios,
        metavar="NAME[:SCENARIO,...]",
        help=f"of {', '.join(SCENARIOS_OF)}; all by default",
    )
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    if BASELINE in dict(arguments.contenders or {}) and not arguments.baseline:
        parser.error("the baseline needs --baseline DIR")
    rounds = list(islice(texts_by_round(arguments.seed, WITH_A_PLOT), arguments.rounds))
    if len(rounds) < arguments.rounds:
        parser.error(f"there are texts for {len(rounds)} rounds")
    contenders_by_scenario = chosen_contenders(arguments)
    results = defaultdict(lambda: defaultdict(list))
    with subject(arguments.model) as (model, folder), ExitStack() as running:
        print(f"{model.name}, seed {arguments.seed}", flush=True)
        clients = {}
        for contender in dict.fromkeys(chain(*contenders_by_scenario.values())):
            client = start_warm(contender, arguments, model, folder / contender)
            clients[contender] = running.enter_context(closing(client))
        try:
            run(clients, contenders_by_scenario, rounds, results)
        finally:  # a run that is cut short still shows what it has measured
            print(f"\n{table(results)}", flush=True)


if __name__ == "__main__":
    application = QApplication([])
    main()
