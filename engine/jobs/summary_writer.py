"""Asking the model for a summary, on top of the chat's own sequence."""

import codecs
import re
from dataclasses import replace

import numpy as np

from engine.chat import Sampling
from engine.jobs.prefill import prefill
from engine.jobs.writer import Writer
from engine.messages import Message
from engine.model import Model
from engine.native.sampler import sampler
from engine.prompt.summarizing import SummaryPlan
from engine.scheduling.job import Steps
from engine.sequences.lease import Claim, Lease
from engine.summary import CLOSING

_QUESTION = (
    "Summarize our whole conversation from its very first message on, in its language and in at most "
    "{words} words. Keep every name, number, date and wish that I gave you, also from an earlier summary. "
    "Then say briefly what was discussed and decided."
)
# With these words the model neither reasons nor chats first, and a small one does not skip the beginning.
_BEGUN = Message.of("", "assistant", "At the start, the user said that")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。\n])")
_SHORT_CHARACTERS = 16  # a sentence of no more may well recur
_TOKENS_PER_WORD = 2  # with room to spare, since models overrun a limit


class SummaryWriter:
    """It can be interrupted at any token, and goes on from there when it is run again.

    The question and the answer stay after the chat's last message, as a draft does, and are never parked.
    """

    def __init__(self, model: Model, plan: SummaryPlan) -> None:
        self.plan = plan
        self._model = model
        question = Message.of("", "user", _QUESTION.format(words=plan.max_tokens // _TOKENS_PER_WORD))
        asked = replace(plan.seen, messages=(*plan.seen.messages, question))
        self._asked = model.prompter.leaving_out(asked, plan.left_out)
        self._symbols = model.prompter.resume(self._asked, _BEGUN).symbols
        self._marks = self._asked.marks[: len(plan.seen.segments)]
        self._max_tokens = min(plan.max_tokens, model.context.size - len(self._symbols))
        self._splitter = model.prompter.splitter_after(self._asked, _BEGUN)
        self._decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        self._tokens: list[int] = []
        self._text = _BEGUN.text
        self._has_ended = False

    @property
    def unread_tokens(self) -> int:
        """Of the chat itself."""
        identity = self._model.identity_of(self.plan.seen)
        return max(0, self._marks[-1].end - self._model.pool.reusable_tokens(identity, self._symbols))

    def run(self) -> Steps[str]:
        """Empty if the model had nothing to say."""
        if not self._has_ended:
            yield from self._write()
        return "" if self._text.strip() == _BEGUN.text else self._text.strip()

    def _write(self) -> Steps[None]:
        model = self._model
        symbols = np.append(self._symbols, np.array(self._tokens, np.int64))
        target = model.target(self.plan.seen, symbols[: self._marks[-1].end], self._marks)
        lease: Lease = yield Claim(target, symbols, logits=True, parks_on_leave=False)
        yield from prefill(model.pool, lease, symbols, logits=True)
        with sampler(model.context.weights, Sampling(temperature=0), 0, symbols) as sample:
            writer = Writer(model.pool, lease, symbols, sample)
            self._take(writer.tokens[-1])
            while not self._has_ended:
                yield from writer.write()
                self._take(writer.tokens[-1])

    def _take(self, token: int) -> None:
        """A sentence that is cut off, or with which the model begins to repeat itself, is dropped."""
        if self._model.vocab.ends_reply(token):
            self._text += self._splitter.finish()[1]
            self._has_ended = True
            return
        self._tokens.append(token)
        _, answer = self._splitter.feed(self._decoder.decode(self._model.prompter.tokenizer.visible(token)))
        self._text += answer
        *sentences, _ = _SENTENCE_END.split(self._text)
        if CLOSING in self._text:  # the model has copied an earlier summary up to its frame
            self._text = self._text.partition(CLOSING)[0]
            self._has_ended = True
        elif _ends_in_a_loop(sentences):
            self._text = "".join(sentences[:-1])
            self._has_ended = True
        elif len(self._tokens) == self._max_tokens:
            self._text = "".join(sentences) or self._text
            self._has_ended = True


def _ends_in_a_loop(sentences: list[str]) -> bool:
    """A sentence may come twice, as under two headings, but not three times."""
    last = sentences[-1].strip() if sentences else ""
    return len(last) > _SHORT_CHARACTERS and sum(each.strip() == last for each in sentences) > 2
