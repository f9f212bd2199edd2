"""A model, ready to chat."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from cache.cache import Cache
from cache.spans import Identity
from engine.chat import ModelOptions
from engine.errors import ModelError
from engine.events import ModelInfo
from engine.live import Live
from engine.native.context import Context
from engine.native.probe import choose_memory
from engine.native.weights import Weights
from engine.prompt import Prompter
from engine.switchboard import Switchboard
from engine.template import CHATML


class Model:
    def __init__(
        self, path: Path, options: ModelOptions, cache: Cache, proceed: Callable[[float], bool]
    ) -> None:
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
        self.switchboard = Switchboard(self.live, cache, self.identity)
        self.info = ModelInfo(
            name=path.stem,
            device=", ".join(self.context.gpus) or "CPU",
            context_tokens=self.context.size,
            token_bytes=memory.token_bytes,
            uses_checkpoints=memory.needs_checkpoints,
            can_turn_off_thinking=self.prompter.template.can_turn_off_thinking,
            template=own_template,
        )
