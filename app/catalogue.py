"""Models to recommend, by the memory of the card."""

from importlib.resources import files

import msgspec

from engine.events import Hardware


class Entry(msgspec.Struct, frozen=True):
    title: str
    repository: str
    card_gb: int


def recommendations(hardware: Hardware | None) -> list[Entry]:
    """Those for the largest card that this one matches come first, then the smaller ones."""
    entries = msgspec.json.decode((files("resources") / "catalogue.json").read_bytes(), type=list[Entry])
    card_gb = round(hardware.gpu_bytes / 2**30) if hardware else 0
    return sorted((entry for entry in entries if entry.card_gb <= card_gb), key=lambda entry: -entry.card_gb)
