"""A remote model is given tools and schemas as they are."""

import json
import time

from engine.chat import Remote
from engine.commands import Generate, ToolChoice
from engine.events import Ending, Totals
from engine.remote import RemoteReply
from tests.app.remote_server import remote_server
from tests.engine.calling import answered, asking, calling
from tests.rig import calls_in, extend


def exchange(request, deltas):
    with remote_server() as server:
        server.deltas = deltas
        events = []
        steps = RemoteReply(Remote.at(server.address), request, Totals(), events.append).run()
        try:
            while True:
                next(steps)
                time.sleep(0.002)
        except StopIteration as end:
            return server.received[0], events, end.value.stats


def piece(index, arguments, **more):
    function = {"arguments": arguments} | ({"name": more["name"]} if more else {})
    return {"tool_calls": [{"index": index, "id": more.get("id"), "function": function}]}


def test_tools_calls_and_results_pass_through():
    conversation = answered(extend(asking(), calling(("edit_all", {"path": "a"}))), "")
    request = Generate("", conversation, tool_choice=ToolChoice("required", ("now", "edit"), parallel=False))
    deltas = [piece(0, "{", id="x", name="now"), piece(0, "}"), piece(1, "{}", id="y", name="edit")]
    body, events, stats = exchange(request, [*((delta, None) for delta in deltas), ("", "tool_calls")])
    assert [each["function"]["name"] for each in body["tools"]] == ["edit", "now"]
    assert (body["tool_choice"], body["parallel_tool_calls"]) == ("required", False)
    (sent,) = body["messages"][-2]["tool_calls"]
    assert json.loads(sent["function"]["arguments"]) == {"path": "a"}
    assert body["messages"][-1] == {"role": "tool", "tool_call_id": sent["id"], "content": ""}
    pieces = [each for event in events for each in event.calls]
    calls = [(call.id, call.name, call.arguments) for call in calls_in(pieces)]
    assert calls == [("x", "now", "{}"), ("y", "edit", "{}")]
    assert [each.index for each in pieces if each.is_last] == [0, 1]
    assert stats.ending is Ending.COMPLETE


def test_a_call_that_the_server_cut_off_is_not_complete():
    _, events, _ = exchange(Generate("", asking()), [(piece(0, "{", id="x", name="now"), "length")])
    assert [each.is_last for event in events for each in event.calls] == [False]


def test_a_schema_is_sent_and_stop_strings_are_kept_here():
    request = Generate("", asking(tools=()), schema='{"type": "string"}', stop_strings=("END",))
    body, events, stats = exchange(request, [("<think>END</think>one E", None), ("ND two", None)])
    assert body["response_format"]["json_schema"]["schema"] == {"type": "string"}
    assert "tools" not in body
    assert "".join(event.answer for event in events) == "one "
    assert (stats.ending, stats.stop_string) == (Ending.COMPLETE, "END")
