"""How fast replies are written, beside llama-server with and without speculation. Needs a display."""

import argparse
import random
import sys
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import islice

import openai
from PySide6.QtWidgets import QApplication

from benchmarks.contenders import (
    BASELINE,
    ENDPOINT,
    PEER,
    SPECULATING_PEERS,
    WINDOW,
    add_program_options,
    start,
)
from benchmarks.scenarios import say
from benchmarks.subjects import MODEL_HELP, subject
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
    WINDOW: (*BY_RATE, "busy"),
}


def start_all(arguments, model, folder, running):
    """Every chosen contender that has something to do. They stay up until `running` closes."""
    clients = {}
    for contender, scenarios in SCENARIOS_OF.items():
        is_chosen = arguments.baseline if contender == BASELINE else contender in arguments.contenders
        if is_chosen and set(scenarios) & set(arguments.scenarios):
            (folder / contender).mkdir()
            client = running.enter_context(closing(start(contender, arguments, model, folder / contender)))
            if contender == WINDOW:  # a server has answered once by now, to show that it is up
                client.ask([say("user", "Hello")])
            client.settle()
            clients[contender] = client
    return clients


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


def run(clients, scenarios, rounds):
    """The machine's speed drifts, so contenders take turns at each scenario, in an order that alternates."""
    results = {scenario: defaultdict(list) for scenario in SCENARIOS if scenario in scenarios}
    for round, texts in enumerate(rounds):
        for scenario, by_contender in results.items():
            contenders = [contender for contender in clients if scenario in SCENARIOS_OF[contender]]
            for contender in reversed(contenders) if round % 2 else contenders:
                result = measure(clients[contender], scenario, texts)
                by_contender[contender].append(result)
                print(f"round {round + 1}, {scenario}, {contender}: {result}", file=sys.stderr, flush=True)
    return results


def main():
    contenders = [contender for contender in SCENARIOS_OF if contender != BASELINE]
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_options(parser)
    parser.add_argument("--model", default="starter", help=MODEL_HELP)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--contenders", nargs="+", choices=contenders, default=contenders)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="picks the texts")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    rounds = list(islice(texts_by_round(arguments.seed, WITH_A_PLOT), arguments.rounds))
    if len(rounds) < arguments.rounds:
        parser.error(f"there are texts for {len(rounds)} rounds")
    with subject(arguments.model) as (model, folder), ExitStack() as running:
        results = run(start_all(arguments, model, folder, running), arguments.scenarios, rounds)
    print(f"{model.name}, seed {arguments.seed}, rounds {arguments.rounds}\n\n{table(results)}")


if __name__ == "__main__":
    application = QApplication([])
    main()
