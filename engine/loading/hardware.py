"""What the engine can run on, beside what the computer has."""

from functools import cache

from engine.events import Hardware
from engine.loading.cards import find_cards
from engine.native import runtime


def find_hardware() -> Hardware:
    gpus = runtime.gpus()
    return Hardware(gpus, "" if gpus else _first_card())


@cache
def _first_card() -> str:
    return next((card.name for card in find_cards()), "")
