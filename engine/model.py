"""A model, ready to chat."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from cache.cache import Cache
from cache.spans import Entry, Identity, Mark
from cache.symbols import Symbols
from engine.chat import Chat, Placement
from engine.commands import Load
from engine.constraints.compiler import Compiler
from engine.events import ModelInfo
from engine.files import name_of
from engine.loading.projectors import projector_of, projector_problem
from engine.native import runtime
from engine.native.context import Context
from engine.native.footprint import allocated
from engine.native.heads import Heads
from engine.native.heads_context import HeadsContext
from engine.native.heads_memory import HeadsMemory
from engine.native.memory import SpanMemory
from engine.native.probe import choose_memory
from engine.native.vision import Vision
from engine.native.weights import Weights
from engine.observer import Observer
from engine.prompt.prompter import Prompter
from engine.prompt.template import CHATML
from engine.scheduling.decoder import Decoder
from engine.scheduling.scheduler import Scheduler
from engine.sequences.pool import SequencePool
from engine.speculation.acceptance import Acceptance


class Model:
    """Jobs use it to build prompts and to ask about the pool. Only its scheduler runs it."""

    def __init__(
        self,
        path: Path,
        request: Load,
        placement: Placement,
        cache: Cache,
        observer: Observer,
        proceed: Callable[[float], bool],
    ) -> None:
        options = request.options
        self.notes: list[str] = []
        self.vision: Vision | None = None
        with ExitStack() as resources:
            weights = resources.enter_context(closing(Weights(path, placement, proceed)))
            self.context = resources.enter_context(closing(Context(weights, options, placement)))
            if placement.takes_images and (projector := projector_of(path, options)):
                self.vision = resources.enter_context(closing(Vision(projector, self.context)))
            elif problem := projector_problem(path, options):
                self.notes.append(f"{problem} The model was loaded for text only.")
            self.vocab = weights.vocab
            if not (options.template or weights.template):
                self.notes.append(f"{path.name} has no chat template, so ChatML is used. Another can be set.")
            self.prompter = Prompter(
                self.vocab, options.template or weights.template or CHATML, self.context.size, self.vision
            )
            self.compiler = Compiler(self.vocab, partial(self.prompter.tokenizer.visible, has_tools=True))
            memory = choose_memory(self.context)
            heads = None
            if placement.heads and isinstance(memory, SpanMemory):
                heads = Heads(resources.enter_context(closing(HeadsContext(self.context))))
                memory = HeadsMemory(self.context, memory, heads)
            elif placement.heads:
                self.notes.append("The prediction heads are not used: this model's state cannot be cut up.")
            self.close = resources.pop_all().close
        self.identity = Identity(f"{self.context.identity} {type(memory).__name__}")
        self.pool = SequencePool(self.context, memory, cache)
        self.decoder = Decoder(self.context, heads, self.vision, observer, request.read_rate)
        self.scheduler = Scheduler(self.decoder, self.pool)
        self.acceptance = Acceptance()
        footprint = allocated(self.context, heads.context if heads else None)
        cards = [gpu.name for gpu, size in zip(runtime.gpus(), footprint.card_bytes, strict=True) if size]
        self.info = ModelInfo(
            name=request.name or name_of(path),
            device=", ".join(cards) or "CPU",
            footprint=footprint,
            plan=f"{placement.describe(weights.header.layers)}, on {self.context.threads} threads",
            sees_images=self.vision is not None,
            context_tokens=self.context.size,
            token_bytes=memory.token_bytes,
            checkpoint_bytes=memory.typical_checkpoint_bytes,
            can_turn_off_thinking=self.prompter.template.effort.can_turn_off,
            efforts=self.prompter.template.effort.levels,
            has_tools=self.prompter.template.tool_style.lists_tools,
            sampling=weights.sampling,
        )

    def identity_of(self, chat: Chat) -> Identity:
        """Loads the chat's adapters, if they are new."""
        return Identity(self.identity.model, self.decoder.steering.prepare(chat.steering))

    def target(self, chat: Chat, symbols: Symbols, marks: Sequence[Mark]) -> Entry:
        return Entry.of(self.identity_of(chat), chat.title, symbols, marks, temporary=chat.temporary)
