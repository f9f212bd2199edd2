"""From a chat to the tokens that the model reads, with the end of each message marked."""

import sys
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from msgspec import structs

from cache.memo import Memo
from cache.settings import MIB
from cache.spans import Mark
from cache.symbols import Symbols
from engine.chat import Chat
from engine.constraints.replies import Frame
from engine.errors import ContextError
from engine.messages import Message, Segment, Tool
from engine.native.vision import Vision
from engine.native.vocab import Vocab
from engine.output.formats import OutputFormat, formats_of
from engine.output.reasoning import ReasoningSplitter
from engine.prompt.anchors import Anchors
from engine.prompt.escaping import escaped_segment, escaped_tool
from engine.prompt.layout import EXACT_PAST_CONTEXT_TOKENS, Layout, Layouter, keep_alive
from engine.prompt.template import Template
from engine.prompt.tokenizer import Tokenizer, with_escapes_restored
from engine.prompt.trimming import MAX_REPLY_TOKENS, kept_segments, ranges_to_try, reply_room

_HEADER_TOKENS = 32
_NEXT_MESSAGE = Segment("", "user", "\N{HORIZONTAL ELLIPSIS}")
_MAX_PROMPTS = 3  # enough for a draft's, whole and trimmed, to last until it is sent
_MAX_PROMPTS_BYTES = 24 * MIB

_Asked = tuple[tuple[Segment, ...], tuple[Segment, ...], tuple[Tool, ...], datetime, bool, str, bool]


@dataclass(frozen=True, eq=False)
class Prompt:
    symbols: Symbols
    marks: tuple[Mark, ...]  # one for each segment of the chat; one that is left out ends where it starts
    left_out: range = range(0)  # of the chat's segments
    is_estimate: bool = False  # it is far past the context, and of its symbols only the number means anything


class Prompter:
    def __init__(
        self, vocab: Vocab, template_source: str, context_tokens: int, vision: Vision | None = None
    ) -> None:
        self._vocab = vocab
        self.context_tokens = context_tokens
        self._vision = vision
        self.template = Template(template_source, vocab.text(vocab.bos), vocab.text(vocab.eos))
        self._formats = formats_of(self.template.text)
        self.tokenizer = Tokenizer(
            vocab,
            self.template.text,
            self._formats,
            self.template.tool_style.format,
            2 * context_tokens + EXACT_PAST_CONTEXT_TOKENS,
        )
        self._anchors = Anchors(self.template)
        self._layouter = Layouter(self.tokenizer, vision, context_tokens)
        self._layouts: Memo[_Asked, Layout] = Memo(_MAX_PROMPTS_BYTES)

    def for_reply(self, chat: Chat, max_tokens: int = 0, may_leave_out: bool = True) -> Prompt:
        if may_leave_out:
            return self.fit(chat, self.build(chat), max_tokens)
        return self._checked(self._build(chat), "These messages take")

    def fit(self, chat: Chat, whole: Prompt, max_tokens: int = 0) -> Prompt:
        """Leave out the oldest turns, if the chat and a useful reply do not both fit."""
        context = self.context_tokens
        if len(whole.symbols) + MAX_REPLY_TOKENS <= context:
            return whole
        limit = self.limit(chat, max_tokens)
        if len(whole.symbols) <= limit:
            return whole
        prompt = whole
        ends = [mark.end for mark in whole.marks]
        for left_out in ranges_to_try(chat.segments, ends, len(whole.symbols) - limit, context):
            prompt = self._build(chat, left_out)
            if len(prompt.symbols) <= limit:
                break
        subject = (
            "With the system prompt and pins, this takes"
            if kept_segments(chat.segments)
            else "This message takes"
        )
        return self._checked(prompt, subject)

    def limit(self, chat: Chat, max_tokens: int = 0) -> int:
        """The longest prompt that leaves room for a useful reply."""
        longest_reasoning = max((segment.reasoning for segment in chat.segments), key=len, default="")
        reasoning_tokens = self.tokenizer.count(longest_reasoning, MAX_REPLY_TOKENS)
        return self.context_tokens - reply_room(self.context_tokens, max_tokens, reasoning_tokens)

    def splitter_after(self, prompt: Prompt, begun: Message) -> ReasoningSplitter:
        end = self._last_words(prompt)
        return ReasoningSplitter(self._format_after(end), end, begun.reasoning, begun.text)

    def frame_after(self, prompt: Prompt, thinking: bool) -> Frame:
        end = self._last_words(prompt)
        format = self._format_after(end)
        is_invited = thinking or not self.template.effort.can_turn_off
        is_able = format.opening in self.template.text and not format.is_answering_after(end)
        return Frame(format, format.is_reasoning_after(end), may_reason=is_invited and is_able)

    def written(self, prompt: Prompt, begun: Message) -> str:
        """A stopped reply, as the model wrote it after this prompt."""
        end = self._last_words(prompt)
        return self._format_after(end).written(end, begun.reasoning, begun.text)

    def resume(self, prompt: Prompt, begun: Message) -> Prompt:
        """The prompt with a stopped reply after it, as the model wrote it."""
        escaped = self._escaped(Segment("", "assistant", begun.text, begun.reasoning))
        text = self.written(prompt, Message.of("", "assistant", escaped.content, escaped.reasoning))
        filled = ContextError(f"This reply has filled the context of {self.context_tokens:,} tokens.")
        if self.tokenizer.exceeds(text, self.context_tokens + EXACT_PAST_CONTEXT_TOKENS):
            raise filled
        symbols = np.concatenate([prompt.symbols, self.tokenizer.encode_more(text)])
        if len(symbols) >= self.context_tokens:
            raise filled
        keep_alive(prompt.symbols, along_with=symbols)
        return replace(prompt, symbols=symbols)

    def at_rest(self, chat: Chat, left_out: range = range(0)) -> Prompt:
        """The chat as its next turn will begin. Many templates rewrite a reply once it is past."""
        prompt = self._build(chat, left_out, following=(_NEXT_MESSAGE,))
        return replace(prompt, symbols=prompt.symbols[: prompt.marks[-1].end])

    def build(self, chat: Chat) -> Prompt:
        """The whole chat, however long, with ends that are good enough to trim it by."""
        return self._build(chat, counts_every_message=True)

    def leaving_out(self, chat: Chat, left_out: range) -> Prompt:
        """Without these segments, whether or not the rest fits."""
        return self._build(chat, left_out)

    def forget(self) -> None:
        """Keep no text and no image of a deleted message."""
        self._layouts.clear()
        self.tokenizer.forget()
        if self._vision:
            self._vision.forget()

    def _build(
        self,
        chat: Chat,
        left_out: range = range(0),
        following: tuple[Segment, ...] = (),
        counts_every_message: bool = False,
    ) -> Prompt:
        said = tuple(
            structs.replace(
                segment.emptied() if index in left_out else segment, id="", pinned=False, edited=False
            )
            for index, segment in enumerate(chat.segments)
        )
        tools = tuple(tool for tool in chat.tools if not tool.deferred)
        asked = said, following, tools, chat.date, chat.thinking, chat.effort, counts_every_message
        if (layout := self._layouts.get(asked)) is None:
            escaped = list(map(self._escaped, said))
            listed = [escaped_tool(tool, self.tokenizer.escape) for tool in tools]
            rendered = self.template.render(
                [*escaped, *following], chat.date, chat.thinking, chat.effort, listed
            )
            anchors = self._anchors.of(escaped, bool(tools))
            layout = self._layouter.lay_out(
                with_escapes_restored(rendered), said, anchors, counts_every_message
            )
            size_bytes = _size_bytes(said, tools) + layout.size_bytes
            self._layouts.put(asked, layout, max(size_bytes, _MAX_PROMPTS_BYTES // (_MAX_PROMPTS + 1)))
        marks = tuple(
            Mark(segment.id, end, segment.role == "system")
            for segment, end in zip(chat.segments, layout.ends, strict=True)
        )
        return Prompt(layout.symbols, marks, left_out, layout.is_estimate)

    def _last_words(self, prompt: Prompt) -> str:
        """Where a template may have opened the reasoning, or the answer."""
        return "".join(map(self._vocab.text, prompt.symbols[-_HEADER_TOKENS:].tolist()))

    def _format_after(self, prompt_end: str) -> OutputFormat:
        return next((each for each in self._formats if each.is_reasoning_after(prompt_end)), self._formats[0])

    def _checked(self, prompt: Prompt, subject: str) -> Prompt:
        if len(prompt.symbols) >= self.context_tokens:
            raise ContextError(
                f"{subject} {'about ' * prompt.is_estimate}{len(prompt.symbols):,} tokens, "
                f"and the context holds {self.context_tokens:,}. "
                "Send less, or load the model with a larger context."
            )
        return prompt

    def _escaped(self, segment: Segment) -> Segment:
        return escaped_segment(segment, self.tokenizer.escape, self._vision is not None)


def _size_bytes(segments: tuple[Segment, ...], tools: tuple[Tool, ...]) -> int:
    parts = [
        part for segment in segments for part in (segment.content, segment.reasoning, segment.image) if part
    ]
    parts += [segment.call.arguments for segment in segments if segment.call]
    parts += [part for tool in tools for part in (tool.description, tool.parameters)]
    return sum(map(sys.getsizeof, parts))
