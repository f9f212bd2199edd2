"""Asking the model for a chat's title, on top of the live sequence, and leaving that as it was."""

from collections.abc import Generator
from dataclasses import replace

from cache.spans import shared_length
from engine.chat import Chat, Sampling, Turn
from engine.model import Model
from engine.native.sampler import sampler
from engine.reasoning import ReasoningSplitter

_QUESTION = Turn(
    "", "user", "Give this conversation a title of two to five words. Reply with the title alone."
)
_MOST_TOKENS, _MOST_WORDS = 24, 7


def suggest_title(model: Model, chat: Chat) -> Generator[None, None, str]:
    """Empty if the model reasons or rambles, or if asking would change the prefix."""
    live, prompter = model.live, model.prompter
    length = len(live)
    for thinking in (False, chat.thinking):
        prompt = prompter.build(replace(chat, turns=(*chat.turns, _QUESTION), thinking=thinking))
        if shared_length(live.symbols, prompt.symbols) == length:
            break
    else:
        return ""
    question = prompt.symbols[length:].tolist()
    if len(question) > live.context.batch_tokens or len(prompt.symbols) + _MOST_TOKENS > live.context.size:
        return ""
    live.take_checkpoint()
    written = b""
    try:
        yield
        live.read(question, logits=True)
        with sampler(model.context, Sampling(temperature=0), 0, []) as sample:
            for _ in range(_MOST_TOKENS):
                if model.vocab.ends_reply(token := sample()):
                    break
                written += prompter.tokenizer.visible(token)
                yield
                live.read([token], logits=True)
            else:
                return ""
    finally:
        live.rewind(*live.resume_point(live.symbols[:length]))
    _, answer = ReasoningSplitter(prompter.reasoning, prompter.header(prompt)).feed(
        written.decode(errors="ignore")
    )
    title = answer.strip(" \n*#").removeprefix("Title:").strip(' \n"“”*.')
    return title if len(title.split()) <= _MOST_WORDS and "\n" not in title else ""
