"""Keeping every pin held, under whichever model is loaded."""

import logging
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace

from cache.cache import Cache
from cache.report import Skip, size_text
from cache.spans import Entry, Mark, Span
from cache.symbols import Symbols
from engine.chat import Chat
from engine.commands import Pin
from engine.errors import CancelledError, EngineError, FailureKind, RefusedError, TemplateError
from engine.events import Event, Failed, Progress
from engine.jobs.pin_share import PinShare, share_bytes
from engine.jobs.prefill import prefill
from engine.model import Model
from engine.prompt.prompter import Prompt
from engine.prompt.revision import revision_of
from engine.scheduling.job import Steps
from engine.sequences.lease import Claim, Lease
from engine.sequences.pool import SequencePool
from engine.sequences.sequence import Sequence

log = logging.getLogger(__name__)


class Pins:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._pins: dict[str, Pin] = {}
        self._prepared: dict[str, tuple[Entry, Symbols]] = {}
        self._tried: set[str] = set()  # read once already; another try would end the same way
        self._share = PinShare()

    def __contains__(self, id: str) -> bool:
        return id in self._pins

    def add(self, pin: Pin) -> None:
        self.forget({pin.id})
        self._pins[pin.id] = pin

    def drop_earlier_text(self, pin: Pin, cache: Cache, model: Model | None) -> None:
        """After `add`. The loaded model keeps the state of the opening that both texts have."""

        def new_path() -> tuple[Span, ...]:
            with suppress(EngineError):  # holding it will tell
                return self._prepare(model, pin)[0].path if model else ()
            return ()

        if cache.revise_pin(pin.id, pin.chat.title, revision_of(pin.chat), new_path) and model:
            model.prompter.forget()

    def forget(self, ids: Set[str]) -> None:
        for id in self._pins.keys() & ids:
            del self._pins[id]
            self._prepared.pop(id, None)
        self.retry()

    def retry(self) -> None:
        """The room for pins may have changed."""
        self._tried.clear()
        self._share = PinShare()

    def reset(self) -> None:
        self._prepared.clear()
        self.retry()

    def check(self, model: Model, pin: Pin) -> None:
        """Refuse a pin that cannot be held, before the work of reading it."""
        entry, _ = self._prepare(model, pin)
        del self._prepared[pin.id]
        if skip := _refusal(model, entry):
            raise RefusedError(f"The pin does not fit in RAM: {skip.detail}.")
        self._divide_share(model)
        if pin.from_program and not self._share.has_room(model, entry):
            raise RefusedError(
                f"The endpoint's pins may hold {size_text(share_bytes(model))}, half of the cache's RAM "
                "budget. Release one with DELETE /v1/pins/ID, or raise the budget."
            )

    def hold_all(self, model: Model) -> Steps[None]:
        self._divide_share(model)
        for pin in list(self._pins.values()):
            yield from self.hold(model, pin.id)

    def hold(self, model: Model, id: str) -> Steps[None]:
        if id in self._tried or (pin := self._pins.get(id)) is None:
            return
        try:
            yield from self._hold(model, pin)
            if self._pins.get(id) is pin:
                self._pins[id] = replace(pin, new=False)
        except CancelledError:
            raise
        except EngineError as error:
            self._tried.add(id)
            if pin.new:
                self._pins.pop(id, None)
            kind = FailureKind.INVALID if pin.new else FailureKind.UNAVAILABLE
            self._emit(Failed(id, f"Could not pin '{pin.chat.title}'. {error}", kind))
        except Exception as error:
            log.exception("Pinning failed")
            self._tried.add(id)
            model.pool.residents.reset()
            self._emit(Failed(id, f"Could not pin '{pin.chat.title}'. Unexpected error: {error!r}"))

    def _divide_share(self, model: Model) -> None:
        """If the budget has shrunk or the model's states are larger, the endpoint's newest pins leave RAM."""
        for pin in self._pins.values():
            if pin.from_program and pin.id not in self._tried:
                with suppress(EngineError):  # a pin that this model cannot read takes no room
                    if not self._share.claim(model, self._prepare(model, pin)[0]):
                        model.pool.cache.ram.forget({pin.id})
                        self._tried.add(pin.id)

    def _hold(self, model: Model, pin: Pin) -> Steps[None]:
        pool = model.pool
        cache = pool.cache
        entry, symbols = self._prepare(model, pin)
        if cache.recall(entry):
            return
        is_made_in_window = pin.new and not pin.from_program
        if pool.is_disk_cleared and not is_made_in_window:
            entry = replace(entry, temporary=True)
        if skip := _refusal(model, entry):
            if pin.new:
                raise EngineError(f"It does not fit in RAM: {skip.detail}.")
            if entry.temporary or not cache.settings.disk_mib:
                return
        sequence = _resident_with(pool, entry, symbols)
        if sequence is None:
            lease: Lease = yield Claim(entry, symbols)
            for want in prefill(pool, lease, symbols):
                self._emit(Progress(pin.id, f"Reading '{entry.title}'", len(lease.sequence) / len(symbols)))
                yield want
            sequence = lease.sequence
        if pin.id not in self._pins:  # released meanwhile
            return
        skip = cache.pin(entry, sequence)
        if skip and pin.new:
            cache.forget({pin.id})
            raise EngineError(f"It does not fit in RAM: {skip.detail}.")
        if not cache.recall(entry):
            self._tried.add(pin.id)

    def _prepare(self, model: Model, pin: Pin) -> tuple[Entry, Symbols]:
        if pin.id not in self._prepared:
            prompt = _prompt_of(model, pin.chat)
            tokens = len(prompt.symbols)
            context = model.context.size
            if tokens >= context:
                raise RefusedError(f"It takes {tokens:,} tokens, and the context holds {context:,}.")
            if not tokens:
                raise EngineError("This model's template does not put it at the start of the prompt.")
            marks = [Mark(pin.id, mark.end) for mark in prompt.marks]
            entry = Entry.of(
                model.identity,
                pin.chat.title,
                prompt.symbols,
                marks,
                pinned=True,
                temporary=pin.chat.temporary,
            )
            self._prepared[pin.id] = replace(entry, revision=revision_of(pin.chat)), prompt.symbols
        return self._prepared[pin.id]


def _resident_with(pool: SequencePool, pin: Entry, symbols: Symbols) -> Sequence | None:
    """One from which the pin can be copied as it is."""
    needs_checkpoint = pool.memory.needs_checkpoints and pin.path[-1].checkpoint not in pool.cache.ram
    for sequence in pool.in_mode(pin.identity):
        lacks_checkpoint = needs_checkpoint and pin.tokens not in sequence.checkpoints
        if sequence.shared_with(symbols) == len(symbols) and not lacks_checkpoint:
            return sequence
    return None


def _prompt_of(model: Model, chat: Chat) -> Prompt:
    """If the template refuses the stand-in for a next message, the pin is taken as it stands."""
    try:
        return model.prompter.at_rest(chat)
    except TemplateError:
        prompt = model.prompter.build(chat)
        return replace(prompt, symbols=prompt.symbols[: prompt.marks[-1].end])


def _refusal(model: Model, entry: Entry) -> Skip | None:
    memory = model.pool.memory
    checkpoint_bytes = memory.checkpoint_bytes_at(entry.tokens)
    return model.pool.cache.pin_refusal(entry, memory.span_bytes, checkpoint_bytes)
