"""The real engine, stepped by hand on the test's own thread."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from queue import SimpleQueue
from uuid import uuid4

import numpy as np
from msgspec import structs

from cache.settings import CacheSettings
from engine.chat import Chat, ModelOptions, Sampling
from engine.commands import Configure, Generate, Load, Pin
from engine.engine import Engine
from engine.events import Delta, Failed, Finished, ReplyStats, Status
from engine.messages import Message, ToolCall
from engine.native import runtime
from tests.dictation import Dictation

DATE = datetime(2027, 1, 2)
# Of logits whose spread is about 1. CUDA's kernels for batches of different sizes differ by up to 0.025.
ROUNDING = 0.05 if runtime.gpus() else 0.02


def turn(role, content, reasoning="", **more):
    return structs.replace(Message.of(uuid4().hex, role, content, reasoning), **more)


def question_with(*parts):
    return Message(uuid4().hex, "user", parts)


def chat(system="", title="Chat"):
    return Chat(title, (turn("system", system),) if system else (), DATE)


def extend(chat, *turns):
    return replace(chat, messages=(*chat.messages, *turns))


def upto(chat, count):
    return replace(chat, messages=chat.messages[:count])


def start_from(pin):
    return replace(
        pin.chat, messages=tuple(structs.replace(t, id=uuid4().hex, pinned=True) for t in pin.chat.messages)
    )


def calls_in(deltas):
    pieces = defaultdict(list)
    for delta in deltas:
        pieces[delta.index].append(delta)
    return [
        ToolCall(own[0].id, own[0].name, "".join(each.arguments for each in own)) for own in pieces.values()
    ]


@dataclass
class Answer:
    chat: Chat  # with the reply
    stats: ReplyStats
    logits: np.ndarray  # for the first token, then for each that followed
    tokens: list
    evaluated: int  # as the observer counted them, before the first token

    @property
    def text(self):
        return self.chat.messages[-1].text

    @property
    def calls(self):
        """Each as its name and its parsed arguments."""
        return [(call.name, json.loads(call.arguments)) for call in self.chat.messages[-1].calls]


class Recorder(Dictation):
    def __init__(self):
        super().__init__()
        self.passes = []  # for each, how many tokens each request had in it
        self.logits = defaultdict(list)
        self.tokens = defaultdict(list)
        self.prefilled = defaultdict(int)  # before the first token

    def on_pass(self, runs):
        self.passes.append({id: len(run.tokens) for id, run in runs.items()})
        for id, run in runs.items():
            if id not in self.tokens:
                self.prefilled[id] += len(run.tokens)

    def on_sample(self, id, logits, token):
        super().on_sample(id, logits, token)
        self.logits[id].append(logits.copy())
        self.tokens[id].append(token)


class Rig:
    def __init__(self, model, folder, options=None, **settings):
        self.path, self.folder, self.options = model, folder, options or ModelOptions(context=8192)
        self.settings = CacheSettings(**{"min_free_mib": 0} | settings)
        self.pins = []
        self.start()

    def start(self):
        self.events, self.inbox, self.seen = [], SimpleQueue(), Recorder()
        self.on_event = self.events.append
        self.engine = Engine(
            self.inbox,
            lambda event: self.on_event(event),
            self.settings,
            self.folder,
            self.folder.with_name("models"),
            self.seen,
        )
        self.load(self.path)
        self.do(*(replace(pin, new=False) for pin in self.pins))

    def close(self):
        self.engine.close()

    def restart(self):
        self.close()
        self.start()

    def load(self, path, **options):
        self.path, self.options = path, replace(self.options, **options)
        self.do(Load("load", str(path), self.options))

    def do(self, *commands):
        """Send commands, and let the engine work until it has nothing left to do."""
        for command in commands:
            self.inbox.put(command)
        while self.engine.step():
            pass

    def begin(self, request):
        """Send a reply, and let the engine work until its first words are out."""
        self.inbox.put(request)
        while not any(isinstance(event, Delta) and event.id == request.id for event in self.events):
            assert self.engine.step()

    def ends(self, id):
        return [event for event in self.events if isinstance(event, Finished | Failed) and event.id == id]

    def configure(self, **changes):
        self.settings = replace(self.settings, **changes)
        self.do(Configure(self.settings))

    def pin(self, chat):
        pin = Pin(uuid4().hex, chat, new=True)
        self.do(pin)
        if not any(failure.id == pin.id for failure in self.failures):
            self.pins.append(pin)
        return pin

    def say(self, chat, text, **options):
        return self.reply(extend(chat, turn("user", text)), **options)

    def reply(self, chat, max_tokens=4, idle=True, stop_after=None, sampling=None, speculates=False, **more):
        """Speculation is off unless asked for, since its batches depend on timing and round differently."""
        sampling = sampling or Sampling(temperature=0, max_tokens=max_tokens)
        request = Generate(uuid4().hex, chat, sampling, speculates=speculates, **more)
        first_event, steps = len(self.events), 0
        self.inbox.put(request)
        while not any(isinstance(event, Finished | Failed) for event in self.events[first_event:]):
            if steps == stop_after:
                request.stop.set()
            self.engine.step()
            steps += 1
        if idle:
            self.do()
        return self.answer_to(request, first_event)

    def answer_to(self, request, first_event=0):
        own = [event for event in self.events[first_event:] if getattr(event, "id", None) == request.id]
        (end,) = [event for event in own if isinstance(event, Finished | Failed)]
        assert isinstance(end, Finished), end
        texts = [event for event in own if isinstance(event, Delta)]
        answer, reasoning = "".join(t.answer for t in texts), "".join(t.reasoning for t in texts)
        written = Message.of(request.id, "assistant", answer, reasoning)
        calls = calls_in(piece for text in texts for piece in text.calls)
        written = structs.replace(written, parts=(*written.parts, *calls))
        logits = np.array(self.seen.logits.pop(request.id, []))
        tokens = self.seen.tokens.get(request.id, [])
        return Answer(
            extend(request.chat, written), end.stats, logits, tokens, self.seen.prefilled[request.id]
        )

    def empty_the_context(self):
        self.model.pool.residents.reset()

    @property
    def live(self):
        """The sequence that was used last."""
        return list(self.model.pool.residents)[-1]

    @property
    def model(self):
        return self.engine.model

    @property
    def report(self):
        return next(event for event in reversed(self.events) if isinstance(event, Status)).cache

    @property
    def failures(self):
        return [event for event in self.events if isinstance(event, Failed)]
