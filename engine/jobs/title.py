"""Asking the model for a chat's title, on top of the live sequence, and leaving that as it was."""

import re
from collections.abc import Generator
from dataclasses import replace

from cache.symbols import shared_length
from engine.chat import Chat, Sampling
from engine.messages import Message
from engine.model import Model
from engine.native.sampler import sampler

_QUESTION = Message.of("", "user", "Give this conversation a title of two to five words.")
_BEGUN = Message.of("", "assistant", 'Title: "')  # so that the model neither reasons nor chats first
_MAX_TOKENS, _MAX_WORDS = 20, 9


def suggest_title(model: Model, chat: Chat) -> Generator[None, None, str]:
    """Empty if the model rambles, or if asking would change the prefix."""
    live, prompter = model.live, model.prompter
    length = len(live)
    asked = prompter.build(replace(chat, messages=(*chat.messages, _QUESTION)))
    if len(asked.symbols) + 2 * _MAX_TOKENS > live.context.size:
        return ""
    symbols = prompter.resume(asked, _BEGUN).symbols
    if shared_length(live.symbols, symbols) < length or len(symbols) - length > live.context.batch_tokens:
        return ""
    live.take_checkpoint()
    tokens, written = symbols[length:].tolist(), b""
    try:
        with sampler(model.context, Sampling(temperature=0), 0, symbols) as sample:
            for _ in range(_MAX_TOKENS):
                yield
                live.read(tokens, logits=True)
                tokens = [sample()]
                written += prompter.tokenizer.visible(tokens[0])
                title, *ended = re.split(r'["”\n]', written.decode(errors="ignore"))
                if ended or model.vocab.ends_reply(tokens[0]):
                    return title.strip(" *.") if len(title.split()) <= _MAX_WORDS else ""
    finally:
        live.rewind(*live.resume_point(live.symbols[:length]))
    return ""
