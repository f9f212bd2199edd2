"""A reply as it arrives, in blocks of reasoning, text and tool calls."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from engine.events import Delta
from engine.messages import Message, Reasoning, Text, ToolCall

Kind = Literal["reasoning", "text", "call"]


@dataclass(frozen=True)
class Block:
    index: int  # among the reply's blocks
    kind: Kind
    call_id: str = ""
    name: str = ""  # of the tool that is called
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """For a call, its arguments."""
        return "".join(self.pieces)


@dataclass(frozen=True)
class Step:
    """A block is opened, gets its pieces, and is closed before the next is opened."""

    action: Literal["open", "add", "close"]
    block: Block
    piece: str = ""


class Reply:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.is_in_call = False  # if it ends so, its last call was cut off

    @property
    def whole_blocks(self) -> list[Block]:
        """Without a call that was cut off, whose arguments are not JSON."""
        return self.blocks[:-1] if self.is_in_call else self.blocks

    @property
    def message(self) -> Message:
        reasoning = "".join(block.text for block in self.blocks if block.kind == "reasoning")
        text = "".join(block.text for block in self.blocks if block.kind == "text")
        calls = [
            ToolCall(block.call_id, block.name, block.text)
            for block in self.whole_blocks
            if block.kind == "call"
        ]
        return Message("", "assistant", (Reasoning(reasoning), Text(text), *calls))

    def add(self, delta: Delta) -> list[Step]:
        return list(self._steps(delta))

    def last_steps(self) -> list[Step]:
        return [Step("close", block) for block in self.blocks[-1:]]

    def _steps(self, delta: Delta) -> Iterator[Step]:
        yield from self._write("reasoning", delta.reasoning)
        yield from self._write("text", delta.answer)
        for call in delta.calls:
            if call.name:
                yield from self._open("call", call.id, call.name)
            yield from self._extend(call.arguments)
            self.is_in_call = not call.is_last

    def _write(self, kind: Kind, piece: str) -> Iterator[Step]:
        if piece and not (self.blocks and self.blocks[-1].kind == kind):
            yield from self._open(kind)
        yield from self._extend(piece)

    def _open(self, kind: Kind, call_id: str = "", name: str = "") -> Iterator[Step]:
        yield from self.last_steps()
        self.blocks.append(Block(len(self.blocks), kind, call_id, name))
        yield Step("open", self.blocks[-1])

    def _extend(self, piece: str) -> Iterator[Step]:
        if piece:
            self.blocks[-1].pieces.append(piece)
            yield Step("add", self.blocks[-1], piece)
