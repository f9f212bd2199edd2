"""Asking the model for a chat's title, on top of the chat's own sequence."""

import re
from dataclasses import replace

from engine.chat import Chat, Sampling
from engine.jobs.prefill import prefill
from engine.jobs.writer import Writer
from engine.messages import Message
from engine.model import Model
from engine.native.sampler import sampler
from engine.scheduling.job import Steps
from engine.sequences.lease import Lease

_QUESTION = Message.of("", "user", "Give this conversation a title of two to five words.")
_BEGUN = Message.of("", "assistant", 'Title: "')  # so that the model neither reasons nor chats first
_MAX_TOKENS = 20
_MAX_WORDS = 9


def suggest_title(model: Model, lease: Lease, chat: Chat) -> Steps[str]:
    """Empty if the model rambles, or if asking would change the prefix.

    The question and the answer stay after the chat's last message, as a draft does, and are never parked.
    """
    prompter = model.prompter
    length = len(lease.sequence)
    asked = prompter.build(replace(chat, messages=(*chat.messages, _QUESTION)))
    if len(asked.symbols) + 2 * _MAX_TOKENS > model.context.size:
        return ""
    symbols = prompter.resume(asked, _BEGUN).symbols
    if lease.sequence.shared_with(symbols) < length or len(symbols) - length > model.context.batch_tokens:
        return ""
    lease.sequence.take_checkpoint()
    yield from prefill(model.pool, lease, symbols, logits=True)
    with sampler(model.context.weights, Sampling(temperature=0), 0, symbols) as sample:
        writer = Writer(model.pool, lease, symbols, sample)
        while len(writer.tokens) <= _MAX_TOKENS:
            written = b"".join(map(prompter.tokenizer.visible, writer.tokens))
            title, *ended = re.split(r'["”\n]', written.decode(errors="ignore"))
            if ended or model.vocab.ends_reply(writer.tokens[-1]):
                return title.strip(" *.") if len(title.split()) <= _MAX_WORDS else ""
            yield from writer.write()
    return ""
