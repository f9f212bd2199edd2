"""From a chat to the tokens that the model reads, with the end of each message marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import takewhile

import numpy as np

from cache.spans import Mark
from cache.symbols import Symbols
from engine.chat import MOST_CHARACTERS, Chat, Role, Turn
from engine.errors import RefusedError
from engine.native.vision import Vision
from engine.native.vocab import Vocab
from engine.output.formats import OutputFormat, formats_of
from engine.output.reasoning import ReasoningSplitter
from engine.prompt.template import Template
from engine.prompt.tokenizer import IMAGE, Encoded, Tokenizer

REPLY_ROOM = 4096
_HEADER_TOKENS = 32
_OPENING_BYTES = 32
_FILE_TAG_CHARACTERS = 512  # a file at the limit still passes, with its name around it
_UNSEEN_IMAGE = "[An image that you cannot see]"
_NEXT_MESSAGE = Turn("", "user", "\N{HORIZONTAL ELLIPSIS}")
_REMEMBERED_PROMPTS = 3  # enough for a draft's, whole and trimmed, to last until it is sent

_Said = tuple[Role, str, str, bytes]  # what the model sees of a turn: role, content, reasoning, image


@dataclass(frozen=True, eq=False)
class Prompt:
    symbols: Symbols
    marks: tuple[Mark, ...]  # one for each turn of the chat; a turn left out ends where it starts
    left_out: range = range(0)  # of the chat's turns


class Prompter:
    def __init__(
        self, vocab: Vocab, template_source: str, context_tokens: int, vision: Vision | None = None
    ) -> None:
        self._vocab, self._context_tokens, self._vision = vocab, context_tokens, vision
        self.template = Template(template_source, vocab.text(vocab.bos), vocab.text(vocab.eos))
        self._formats = formats_of(self.template.text)
        self.tokenizer = Tokenizer(vocab, self.template.text, self._formats)
        self._laid_out = lru_cache(_REMEMBERED_PROMPTS)(self._lay_out)

    def for_reply(self, chat: Chat, max_tokens: int = 0, may_leave_out: bool = True) -> Prompt:
        whole = self.build(chat)
        if may_leave_out:
            return self.fit(chat, whole, max_tokens)
        return self._checked(whole, "These messages take")

    def fit(self, chat: Chat, whole: Prompt, max_tokens: int = 0) -> Prompt:
        """Past the context, the oldest turns are left out in steps of half the room.

        The steps lie at fixed distances from the start of the chat, so later turns, other
        branches and later runs all choose the same one, and the cache goes on paying.
        """
        limit = self._context_tokens - min(max_tokens or REPLY_ROOM, REPLY_ROOM, self._context_tokens // 4)
        prompt = whole
        if len(whole.symbols) <= limit:
            return whole
        kept = len(list(takewhile(lambda turn: turn.pinned or turn.role == "system", chat.turns)))
        starts = [0, *(mark.end for mark in whole.marks)]
        head, step = starts[kept], max(1, (limit - starts[kept]) // 2)
        roles = [turn.role for turn in chat.turns]
        questions = [i for i in range(kept + 1, len(roles)) if roles[i] == "user" != roles[i - 1]]
        steps: dict[int, int] = {}
        for index in questions:
            steps.setdefault((starts[index] - head) // step, index)
        steps.pop(0, None)
        for index in sorted({*steps.values(), *questions[-1:]}):
            if head + len(whole.symbols) - starts[index] <= limit or index == questions[-1]:
                prompt = self.build(chat, range(kept, index))
                if len(prompt.symbols) <= limit:
                    break
        return self._checked(
            prompt, "With the system prompt and pins, this takes" if kept else "This message takes"
        )

    def splitter_after(self, prompt: Prompt, begun: Turn) -> ReasoningSplitter:
        end = self._last_words(prompt)
        return ReasoningSplitter(self._format_after(end), end, begun.reasoning, begun.content)

    def resume(self, prompt: Prompt, begun: Turn) -> Prompt:
        """The prompt with a stopped reply after it, as the model wrote it."""
        end = self._last_words(prompt)
        escaped = self._escaped(begun)
        text = self._format_after(end).written(end, escaped.reasoning, escaped.content)
        symbols = np.concatenate([prompt.symbols, self.tokenizer.encode_more(text)])
        if len(symbols) >= self._context_tokens:
            raise RefusedError(f"This reply has filled the context of {self._context_tokens:,} tokens.")
        return replace(prompt, symbols=symbols)

    def at_rest(self, chat: Chat, left_out: range = range(0)) -> Prompt:
        """The chat as its next turn will begin. Many templates rewrite a reply once it is past."""
        prompt = self.build(chat, left_out, following=(_NEXT_MESSAGE,))
        return replace(prompt, symbols=prompt.symbols[: prompt.marks[-1].end])

    def build(self, chat: Chat, left_out: range = range(0), following: tuple[Turn, ...] = ()) -> Prompt:
        said = tuple(
            (turn.role, "", "", b"")
            if index in left_out
            else (turn.role, turn.content, turn.reasoning, turn.image)
            for index, turn in enumerate(chat.turns)
        )
        symbols, ends = self._laid_out(said, following, chat.date, chat.thinking, chat.effort)
        return Prompt(symbols, tuple(map(Mark, [turn.id for turn in chat.turns], ends)), left_out)

    def forget(self) -> None:
        """Keep no text of a deleted message."""
        self._laid_out.cache_clear()
        self.tokenizer.forget()

    def _lay_out(
        self, said: Sequence[_Said], following: Sequence[Turn], date: datetime, thinking: bool, effort: str
    ) -> tuple[Symbols, list[int]]:
        """The symbols, and where each turn ends in them."""
        turns = [Turn("", role, content, reasoning, image=image) for role, content, reasoning, image in said]
        rendered = self.template.render([*map(self._escaped, turns), *following], date, thinking, effort)
        images = {
            index: self.tokenizer.spell(self._vision.symbols(turn.image))
            for index, turn in enumerate(turns)
            if turn.image and self._vision
        }
        encoded = self.tokenizer.encode(rendered, list(images.values()))
        contents = [
            images[index].text if index in images else turn.content.strip().encode(errors="replace")
            for index, turn in enumerate(turns)
        ]
        return encoded.symbols, _ends(encoded, contents, [turn.role for turn in turns])

    def _last_words(self, prompt: Prompt) -> str:
        """Where a template may have opened the reasoning, or the answer."""
        return "".join(map(self._vocab.text, prompt.symbols[-_HEADER_TOKENS:].tolist()))

    def _format_after(self, prompt_end: str) -> OutputFormat:
        return next((each for each in self._formats if each.is_reasoning_after(prompt_end)), self._formats[0])

    def _checked(self, prompt: Prompt, subject: str) -> Prompt:
        if len(prompt.symbols) >= self._context_tokens:
            raise RefusedError(
                f"{subject} {len(prompt.symbols):,} tokens, and the context holds {self._context_tokens:,}. "
                "Send less, or load the model with a larger context."
            )
        return prompt

    def _escaped(self, turn: Turn) -> Turn:
        if turn.image:
            return replace(turn, content=IMAGE if self._vision else _UNSEEN_IMAGE)
        if len(turn.content) > MOST_CHARACTERS + _FILE_TAG_CHARACTERS:
            raise RefusedError.past(MOST_CHARACTERS, "A message", len(turn.content), "characters")
        content, reasoning = self.tokenizer.escape(turn.content), self.tokenizer.escape(turn.reasoning)
        unchanged = (content, reasoning) == (turn.content, turn.reasoning)
        return turn if unchanged else replace(turn, content=content, reasoning=reasoning)


def _ends(encoded: Encoded, contents: Sequence[bytes], roles: Sequence[Role]) -> list[int]:
    """Where each message ends, found by searching for it. A wrong guess costs reuse, never a right answer."""
    ends, cursor = [], 0
    for index, content in enumerate(contents):
        found = _find(encoded.text, content, cursor)
        end = found + len(content)
        if roles[index] == "system" and any(
            encoded.text.find(after, end) < 0 for after in contents[index + 1 : index + 2]
        ):
            found = -1  # the template moved the system prompt to a later message
        cursor = end if found >= 0 else cursor
        ends.append(cursor)
    return np.searchsorted(encoded.lengths.cumsum(), ends, side="right").tolist()  # type: ignore[no-any-return]


def _find(text: bytes, content: bytes, start: int) -> int:
    """Like `find`, which would study all of a long message before looking a few bytes ahead for it."""
    found = text.find(content[:_OPENING_BYTES], start)
    return found if found < 0 or text.startswith(content, found) else text.find(content, found)
