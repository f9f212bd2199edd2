"""The real engine, stepped by hand on the test's own thread."""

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
from engine.events import Delta, Failed, Finished, ReplyStats
from engine.messages import Message

DATE = datetime(2027, 1, 2)
ROUNDING = 0.02  # of logits whose spread is about 1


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


@dataclass
class Answer:
    chat: Chat  # with the reply
    stats: ReplyStats
    logits: np.ndarray  # for the first token, then for each that followed
    evaluated: int  # as the native context counted them, before the first token

    @property
    def text(self):
        return self.chat.messages[-1].text


class Rig:
    def __init__(self, model, folder, options=None, **settings):
        self.path, self.folder, self.options = model, folder, options or ModelOptions(context=8192)
        self.settings = CacheSettings(**{"min_free_mib": 0} | settings)
        self.pins = []
        self.start()

    def start(self):
        self.events, self.inbox = [], SimpleQueue()
        self.engine = Engine(self.inbox, self.events.append, self.settings, self.folder, self.folder)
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

    def reply(self, chat, max_tokens=4, idle=True, stop_after=None, sampling=None, **more):
        request = Generate(
            uuid4().hex, chat, sampling or Sampling(temperature=0, max_tokens=max_tokens), **more
        )
        context, first_event, steps = self.model.context, len(self.events), 0
        logits, evaluated, before = [], 0, context.evaluated_tokens
        evaluate = context.evaluate

        def watched(tokens, position, wants_logits):
            nonlocal evaluated
            evaluate(tokens, position, wants_logits)
            if not logits:
                evaluated = context.evaluated_tokens - before
            if wants_logits:
                logits.append(context.logits())

        context.evaluate = watched
        live = self.model.live
        ahead = context.logits() if live._has_logits else None
        self.inbox.put(request)
        while not (ends := [e for e in self.events[first_event:] if isinstance(e, Finished | Failed)]):
            if steps == stop_after:
                request.stop.set()
            self.engine.step()
            steps += 1
        del context.evaluate
        assert isinstance(ends[0], Finished), ends[0]
        if ends[0].stats.written_tokens and not ends[0].stats.read_tokens:
            logits, evaluated = [ahead, *logits], evaluated - 1
        if idle:
            self.do()
        texts = [event for event in self.events[first_event:] if isinstance(event, Delta)]
        answer, reasoning = "".join(t.answer for t in texts), "".join(t.reasoning for t in texts)
        written = Message.of(request.id, "assistant", answer, reasoning)
        return Answer(extend(chat, written), ends[0].stats, np.array(logits), evaluated)

    @property
    def model(self):
        return self.engine.model

    @property
    def report(self):
        return self.engine._status.cache

    @property
    def failures(self):
        return [event for event in self.events if isinstance(event, Failed)]
