"""The blocks of a reply as output items, and the events that stream each one."""

from collections.abc import Iterator

from app.api.protocols.codec import Json
from app.api.protocols.logprobs import encode_logprobs
from app.api.protocols.responses.sealing import sealed
from app.api.protocols.responses.tools import Toolbox, custom_input
from app.api.reply import Block, Step
from app.store.records import new_id
from engine.events import Logprob

_ID_PREFIXES = {"reasoning": "rs", "text": "msg", "call": "fc"}


class Items:
    def __init__(self, toolbox: Toolbox, seals_reasoning: bool) -> None:
        self._toolbox = toolbox
        self._seals_reasoning = seals_reasoning
        self._id = new_id()
        self._logprobs: dict[int, list[Logprob]] = {}  # by the index of their block

    def finished(self, block: Block, status: str) -> Json:
        item = self._item(block, block.text, status)
        if block.kind != "call":
            item["content"] = [self._part(block, block.text)]
        if block.kind == "reasoning" and self._seals_reasoning:
            item["encrypted_content"] = sealed(block.text)
        return item

    def events(self, step: Step, status: str, tokens: list[Logprob]) -> Iterator[Json]:
        """`status` is for a block that closes, and `tokens` are those of a piece that is added."""
        block = step.block
        place = {"output_index": block.index}
        if step.action == "open":
            yield {
                "type": "response.output_item.added",
                "item": self._item(block, "", "in_progress"),
                **place,
            }
        inner = self._call_events(step) if block.kind == "call" else self._text_events(step, tokens)
        yield from (event | place | {"item_id": self._id_of(block)} for event in inner)
        if step.action == "close":
            yield {"type": "response.output_item.done", "item": self.finished(block, status), **place}

    def _text_events(self, step: Step, tokens: list[Logprob]) -> Iterator[Json]:
        block = step.block
        kind = "response.output_text" if block.kind == "text" else "response.reasoning_text"
        place = {"content_index": 0}
        match step.action:
            case "open":
                yield {"type": "response.content_part.added", "part": self._part(block, ""), **place}
            case "add":
                self._logprobs.setdefault(block.index, []).extend(tokens)
                yield {
                    "type": f"{kind}.delta",
                    "delta": step.piece,
                    "logprobs": encode_logprobs(tokens),
                    **place,
                }
            case "close":
                part = self._part(block, block.text)
                yield {
                    "type": f"{kind}.done",
                    "text": block.text,
                    "logprobs": part.get("logprobs", []),
                    **place,
                }
                yield {"type": "response.content_part.done", "part": part, **place}

    def _call_events(self, step: Step) -> Iterator[Json]:
        """The input of a custom tool is known only once its arguments are whole."""
        block = step.block
        tool = self._toolbox.client_tool(block.name)
        match step.action, tool.is_custom:
            case "add", False:
                yield {"type": "response.function_call_arguments.delta", "delta": step.piece}
            case "close", False:
                yield {
                    "type": "response.function_call_arguments.done",
                    "name": tool.name,
                    "arguments": block.text,
                }
            case "close", True:
                yield {"type": "response.custom_tool_call_input.delta", "delta": custom_input(block.text)}
                yield {"type": "response.custom_tool_call_input.done", "input": custom_input(block.text)}

    def _item(self, block: Block, text: str, status: str) -> Json:
        item: Json = {"id": self._id_of(block), "status": status}
        if block.kind == "reasoning":
            return item | {"type": "reasoning", "summary": [], "content": []}
        if block.kind == "text":
            return item | {"type": "message", "role": "assistant", "content": []}
        tool = self._toolbox.client_tool(block.name)
        item |= {"call_id": block.call_id, "name": tool.name}
        if tool.namespace:
            item["namespace"] = tool.namespace
        if tool.is_custom:
            return item | {"type": "custom_tool_call", "input": custom_input(text)}
        return item | {"type": "function_call", "arguments": text}

    def _part(self, block: Block, text: str) -> Json:
        if block.kind == "reasoning":
            return {"type": "reasoning_text", "text": text}
        logprobs = encode_logprobs(self._logprobs.get(block.index, []))
        return {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}

    def _id_of(self, block: Block) -> str:
        return f"{_ID_PREFIXES[block.kind]}_{self._id}{block.index}"
