"""Tools, and calls as the templates in the engine's source package print them."""

import json
from dataclasses import replace
from uuid import uuid4

from engine.calls.parser import CallParser
from engine.calls.patterns import markers_in, spelled
from engine.messages import Message, Text, Tool, ToolCall, ToolResult
from engine.prompt.template import Template
from engine.prompt.tool_style import NoProse
from tests.rig import DATE, chat, extend, turn

QUESTION = "Put the file right."


def tool(name, required=(), **properties):
    described = {key: {"description": f"The {key}"} | schema for key, schema in properties.items()}
    return Tool(
        name, f"Runs {name}.", json.dumps({"type": "object", "properties": described, "required": required})
    )


STRING = {"type": "string"}
EDIT = tool(
    "edit",
    ["path", "text"],
    path=STRING,
    text=STRING,
    line={"type": "integer"},
    force={"type": "boolean"},
    spans={
        "type": "array",
        "items": {"type": "object", "properties": {"to": {"type": "number"}, "as": STRING}},
    },
)
TOOLS = (EDIT, tool("edit_all", ["path"], path=STRING), tool("now"))


def asking(question=QUESTION, tools=TOOLS, system="Be careful."):
    return replace(extend(chat(system), turn("user", question)), tools=tools)


def calling(*calls, text=""):
    parts = [ToolCall(uuid4().hex[:9], name, json.dumps(arguments)) for name, arguments in calls]
    return Message(uuid4().hex, "assistant", (Text(text), *parts))


def answered(conversation, *results):
    calls = conversation.messages[-1].calls
    messages = [
        Message(uuid4().hex, "tool", (ToolResult(call.id, result),))
        for call, result in zip(calls, results, strict=True)
    ]
    return extend(conversation, *messages)


def source_of(upstream, name):
    return (upstream / "templates" / f"{name}.jinja").read_text("utf-8")


def as_written(source, *calls):
    """The raw reply with which this template's model would make these calls."""
    template = Template(source)
    format = template.tool_style.format
    conversation = answered(extend(asking(), calling(*calls)), *["The result"] * len(calls))
    prompt = template.render(conversation.segments, DATE, False, tools=TOOLS)
    reply = prompt.rpartition(QUESTION)[2].partition("The result")[0]
    starts = []
    CallParser(format, {"edit": {}, "edit_all": {}, "now": {}}, NoProse(), starts.append).feed(reply, True)
    ending = spelled(format.tail + format.closing).strip() or "}"
    end = ending if ending in starts[0] else markers_in(ending)[-1]
    return starts[0][: starts[0].rindex(end) + len(end)]
