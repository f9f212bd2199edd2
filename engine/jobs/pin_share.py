"""The part of the RAM budget that the endpoint's pins may hold, so that programs leave room for chats."""

from cache.settings import MIB
from cache.spans import Entry
from engine.model import Model

MAX_SHARE = 0.5


def share_bytes(model: Model) -> int:
    return int(model.pool.cache.settings.ram_mib * MIB * MAX_SHARE)


class PinShare:
    """The first to claim it have it. What two pins have in common counts once."""

    def __init__(self) -> None:
        self._claimed_keys: set[str] = set()
        self._claimed_bytes = 0

    def has_room(self, model: Model, pin: Entry) -> bool:
        return self._claimed_bytes + sum(self._unclaimed(model, pin).values()) <= share_bytes(model)

    def claim(self, model: Model, pin: Entry) -> bool:
        """False if there is no room."""
        if pin.path[-1].checkpoint in self._claimed_keys:
            return True
        if not self.has_room(model, pin):
            return False
        sizes = self._unclaimed(model, pin)
        self._claimed_keys.update(sizes)
        self._claimed_bytes += sum(sizes.values())
        return True

    def _unclaimed(self, model: Model, pin: Entry) -> dict[str, int]:
        memory = model.pool.memory
        sizes = {span.body: memory.span_bytes(len(span.symbols)) for span in pin.path}
        sizes[pin.path[-1].checkpoint] = memory.checkpoint_bytes_at(pin.tokens)
        return {key: size for key, size in sizes.items() if key not in self._claimed_keys}
