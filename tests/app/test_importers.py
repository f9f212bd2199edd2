"""What other programs put in their exports besides plain turns."""

import json
import math

import pytest

from app.exchange.commands import every_conversation
from app.exchange.importing import import_from
from app.store.store import Store
from tests.app import exports


@pytest.fixture
def bring(tmp_path):
    """Imports a folder with this as its conversations, and gives the outcome and the chats by title."""

    def run(content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / "conversations.json").write_bytes(data)
        store = Store(None)
        outcome = import_from(tmp_path, store, lambda fraction: True)
        return outcome, {each.chat.title: each for each in every_conversation(store)}

    return run


@pytest.fixture
def on_view(bring):
    def run(content):
        (conversation,) = bring(content)[1].values()
        return conversation.on_view

    return run


def claude(*messages, name="Chat"):
    numbered = [{"uuid": str(n), "sender": "assistant"} | each for n, each in enumerate(messages)]
    return {"uuid": name, "name": name, "chat_messages": numbered}


def tool(name="artifacts", **fields):
    return {"type": "tool_use", "name": name, "input": fields}


def test_each_branch_shows_an_artifact_as_it_stood_there(bring):
    def update(old, new):
        return tool(id="a", command="update", old_str=old, new_str=new)

    create = tool(id="a", command="create", title="Sum", language="python", content="x = 1\ny = 2")
    chat = claude(
        {"content": [create, {"type": "text", "text": "Done."}]},
        {"parent_message_uuid": "0", "content": [update("1", "7"), update("y", "z")]},
        {"parent_message_uuid": "0", "content": [update("2", "9")]},
        {"parent_message_uuid": "2", "content": [tool(id="a", command="rewrite", content="pass")]},
        {"parent_message_uuid": "3", "content": [update("absent", "kept")]},
    )
    chat["chat_messages"].reverse()
    chat["chat_messages"][-1]["parent_message_uuid"] = "none"
    assert {each.content for each in bring(chat)[1]["Chat"].messages.values()} == {
        "**Sum**\n\n```python\nx = 1\ny = 2\n```\n\nDone.",
        "**Sum**\n\n```python\nx = 7\nz = 2\n```",
        "**Sum**\n\n```python\nx = 1\ny = 9\n```",
        "**Sum**\n\n```python\npass\n```",
        "**A change to Sum**\n\n```python\nkept\n```",
    }


def test_a_file_that_claude_made_and_edited(on_view):
    made = tool("create_file", path="/out/plan.md", file_text="Go *left*")
    edited = tool("str_replace", path="/out/plan.md", old_str="left", new_str="right")
    assert (
        on_view(claude({"content": [made]}, {"content": [edited]}))[1].content == "**plan.md**\n\nGo *right*"
    )


@pytest.mark.parametrize("ending", ["\n</antArtifact>", ""])
def test_the_tags_of_older_exports(on_view, ending):
    tag = '<antArtifact identifier="a" type="image/svg+xml" title="a > b">'
    (reply,) = on_view(
        claude({"text": f"Look.\n<antThinking>Draw.</antThinking>\n{tag}\n<g>```</g>{ending}"})
    )
    assert reply.content == "Look.\n\n**a \\> b**\n\n````xml\n<g>```</g>\n````"
    assert reply.reasoning == "Draw."


def test_a_canvas_and_its_updates(on_view):
    def call(parent, verb, **fields):
        return exports.gpt_node(parent, "assistant", json.dumps(fields), recipient=f"canmore.{verb}_textdoc")

    mapping = {
        "a": call(None, "create", name="Note", type="document", content="One. Two."),
        "b": call("a", "update", updates=[{"pattern": r"Two\.", "replacement": "Three."}]),
        "c": call("b", "update", updates=[{"pattern": ".*", "replacement": "Four."}]),
    }
    texts = [each.content.removeprefix("**Note**\n\n") for each in on_view({"mapping": mapping})]
    assert texts == ["One. Two.", "One. Three.", "Four."]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 3, 0, 2)])
@pytest.mark.parametrize("minutes", [(1, 1, 2, 2), (1, 2, 2, 3)])
def test_messages_without_parents_are_in_order_of_time(on_view, order, minutes):
    def message(n):
        sender = "assistant" if n % 2 else "human"
        return {"sender": sender, "text": str(n), "created_at": f"2025-01-01T10:0{minutes[n]}:00Z"}

    assert [each.content for each in on_view(claude(*map(message, order)))] == list("0123")


def open_webui(**message):
    return {"chat": {"history": {"messages": {"1": {"role": "assistant"} | message}}}}


@pytest.mark.parametrize(
    "chat",
    [
        claude({"sender": "human", "files": [{"file_name": "map.pdf"}]}),
        claude({"sender": "human", "attachments": [{"file_name": "map.pdf"}]}),
        {"mapping": {"1": exports.gpt_node(None, "user", metadata={"attachments": [{"name": "map.pdf"}]})}},
        open_webui(role="user", files=[{"type": "image", "name": "map.pdf", "url": "/api/v1/files/1"}]),
        {"conv": {}, "messages": [{"id": 1, "role": "user", "extra": [{"name": "map.pdf"}]}]},
        {"messages": [{"versions": [{"role": "user", "content": [{"type": "file", "name": "map.pdf"}]}]}]},
    ],
)
def test_a_turn_names_the_file_that_the_export_lacks(on_view, chat):
    (turn,) = on_view(chat)
    assert [file.name for file in turn.attachments] == ["map.pdf (not in the export)"]


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        (
            'A.<details done="true" type="tool_calls" result="1 > 0">\n<summary>Ran</summary></details>B.',
            "A.\n\nB.",
            "",
        ),
        (
            '<details type="code_interpreter"><summary>Ran</summary>\n```\nx\n```\n</details>B.',
            "```\nx\n```\n\nB.",
            "",
        ),
        ('<details type="reasoning" done="false">\n<summary>Wait</summary>\n> a &lt; b', "", "a < b"),
        ("<think>So.</think>\nB.", "B.", "So."),
        ("Use <details open>x</details>", "Use <details open>x</details>", ""),
    ],
)
def test_open_webui_leaves_no_tags_of_its_own(on_view, content, text, reasoning):
    (reply,) = on_view(open_webui(content=content))
    assert (reply.content, reply.reasoning) == (text, reasoning)


def three_chats(middle):
    chats = [claude({"text": name, "created_at": "@" * (name == "B")}, name=name) for name in "ABC"]
    return json.dumps(chats).encode().replace(b'"@"', middle)


@pytest.mark.parametrize(
    "odd", [b"NaN", b"-Infinity", b"1e999", b"9" * 30, b"9" * 5000, b'"\\ude00"', b'"a\tb"'], ids=range(7)
)
def test_an_odd_value_costs_no_chat(bring, odd):
    outcome, chats = bring(three_chats(odd))
    assert (sorted(chats), outcome.skipped) == (["A", "B", "C"], [])


@pytest.mark.parametrize("odd", [{"created_at": math.nan}, {"visited_at": math.inf}])
def test_a_number_that_cannot_be_stored_costs_only_its_chat(bring, odd):
    def own(id, **fields):
        message = {"role": "user", "content": "Hi", "chat_id": id} | fields
        return {"branchline": 1, "chat": {"id": id, "title": id}, "messages": [message]}

    outcome, chats = bring([own("A", **odd), own("B")])
    assert (list(chats), len(outcome.skipped)) == (["B"], 1)


def test_bytes_that_are_not_utf8_cost_only_their_chat(bring):
    outcome, chats = bring(three_chats(b'"caf\xe9"'))
    assert (sorted(chats), outcome.skipped) == (["A", "C"], ["'B': some of its text is not UTF-8"])


def test_half_an_emoji_costs_only_itself(on_view):
    assert on_view(claude({"text": "\ud83dA 😀 \ude00"}))[0].content == "\ufffdA 😀 \ufffd"


@pytest.mark.parametrize("size", [1, 7, 50])
def test_wherever_a_read_ends(bring, monkeypatch, size):
    monkeypatch.setattr("app.exchange.json_stream.CHUNK_CHARACTERS", size)
    assert bring(three_chats(b'[-Infinity, 1.5e3, "\\ud83d\\ude00", false]'))[0].chats == 3


def test_an_array_cut_between_two_chats_is_told_of(bring):
    outcome, _ = bring(three_chats(b"0")[:-1])
    assert (outcome.chats, len(outcome.skipped)) == (3, 1)


def test_one_line_for_each_kind_that_is_skipped(bring, tmp_path):
    for name in ("notes.txt", "other.json", "users.json"):
        (tmp_path / name).write_text('{"topic": 1}')
    blanks = [claude(name="") for _ in range(30)]
    outcome, _ = bring([*blanks, claude({"text": "Hi"}), {"title": "Odd"}])
    assert outcome.skipped == [
        "30 chats, each because it has no messages: 'Untitled'",
        "'Odd': its format is unknown",
        "2 files with no chats in a known format: notes.txt, other.json",
    ]
    assert outcome.summary().endswith("Skipped: 33.")
