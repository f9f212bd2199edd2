"""A model, ready to chat."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

from cache.cache import Cache
from cache.spans import Identity
from engine.commands import Load, Measure
from engine.errors import ModelError, TooLongError
from engine.events import Measured, ModelInfo
from engine.live import Live
from engine.native.context import Context
from engine.native.probe import choose_memory
from engine.native.weights import Weights
from engine.prompt import Prompter
from engine.switchboard import Switchboard
from engine.template import CHATML


class Model:
    def __init__(self, path: Path, request: Load, cache: Cache, proceed: Callable[[float], bool]) -> None:
        options = request.options
        with ExitStack() as resources:
            weights = Weights(path, options.gpu_layers, proceed)
            resources.callback(weights.close)
            if not weights.generates_text:
                raise ModelError(
                    f"{path.name} cannot chat: it is not a model that writes text token by token."
                )
            self.context = Context(weights, options)
            resources.callback(self.context.close)
            self.vocab = weights.vocab
            own_template = weights.template or CHATML
            self.prompter = Prompter(self.vocab, options.template or own_template, self.context.size)
            memory = choose_memory(self.context)
            self.close = resources.pop_all().close
        self.live = Live(self.context, memory)
        self.identity = Identity(f"{self.context.identity} {type(memory).__name__}")
        self.switchboard = Switchboard(self.live, cache, self.identity, request.read_rate)
        self.info = ModelInfo(
            name=path.stem,
            device=", ".join(self.context.gpus) or "CPU",
            context_tokens=self.context.size,
            token_bytes=memory.token_bytes,
            checkpoint_bytes=memory.typical_checkpoint_bytes,
            can_turn_off_thinking=self.prompter.template.can_turn_off_thinking,
            template=own_template,
        )

    def measure(self, request: Measure) -> Measured:
        prompt = whole = self.prompter.build(request.chat)
        with suppress(TooLongError):
            prompt = self.prompter.fit(request.chat, whole)
        sizes = tuple(end - start for start, end in pairwise([0, *(mark.end for mark in whole.marks)]))
        unread = len(prompt.symbols) - self.switchboard.reusable(prompt.symbols)
        fits = len(prompt.symbols) < self.context.size
        return Measured(request.id, len(whole.symbols), sizes, unread, fits, bool(prompt.left_out))
