"""Calls in the window: a real engine that is told what to write, and a real server."""

import json

from PySide6.QtCore import Qt

from app.exchange.exporting import export_to
from app.exchange.importing import import_from
from app.store.search import search
from app.store.tool_values import ToolLimits
from tests.app.driver import files_holding
from tests.app.remote_server import remote_server
from tests.app.test_remote import use
from tests.app.tools.conftest import looking_up, saying
from tests.models import prose
from tests.qwen import call, thought


def test_a_call_waits_for_approval_and_each_round_reads_only_its_result(desk, app):
    app.message_actions.set_system_prompt(prose(1500, "rules"))
    desk.ask(looking_up("otter"), looking_up("heron"), saying("Done."))
    desk.until_asked()
    assert desk.ran == []
    app.until(lambda: "may itself use the internet" in app.texts())
    assert json.loads(app.view(desk.calls[0]).body.head.arguments.text) == {"word": "otter"}
    desk.answer("Allow once", settle=False)
    app.until(lambda: len(desk.calls) == 2)
    desk.until_asked()
    assert desk.ran == ["otter"]
    desk.answer("Allow once")
    assert [each.content for each in desk.calls] == [
        "The entry for otter is retto.",
        "The entry for heron is noreh.",
    ]
    assert app.path[-1].content == "Done."
    assert app.view(desk.calls[0]).body.text.isHidden()
    _, *later = desk.model.requests
    assert len(later) == 2
    for id in later:
        assert 0 < desk.model.evaluated_by_id[id] < 100
    assert app.path[-1].stats.reused_tokens > 1500


def test_approvals_reach_as_far_as_the_user_said(desk, app):
    desk.ask(looking_up("a", "b", "c"), saying("Done."))
    desk.answer("Deny", settle=False)
    desk.answer("In this chat")
    assert desk.ran == ["b", "c"]
    assert desk.model.last_request.chat.segments[-3].content == "The user did not allow this call."
    desk.new_chat("look_up")
    desk.ask(looking_up("d"), saying("Done."))
    desk.answer("Always")
    app.restart()
    desk.new_chat("look_up")
    desk.ask(looking_up("e"), saying("Done."))
    app.settle()
    assert desk.ran == ["b", "c", "d", "e"]


def test_nothing_runs_again_by_itself(desk, app):
    desk.ask(looking_up("a"), saying("One."))
    desk.answer("Always")
    desk.model.say(saying("Two."), looking_up("a"), saying("Three."))
    app.message_actions.regenerate(app.path[-1])
    app.settle()
    assert app.path[-1].content == "Two."
    app.message_actions.regenerate(app.path[2])
    desk.until_asked()
    app.restart()
    assert desk.calls[0].call.status == "unrun"
    app.click("Continue")
    desk.until_asked()
    assert desk.ran == ["a"]
    desk.answer("Allow once")
    assert desk.ran == ["a", "a"]
    assert app.path[-1].content == "Three."


def test_arguments_and_results_are_edited_on_branches(desk, app):
    desk.ask(looking_up("a", "b"), saying("One."), saying("Two."), saying("Three."))
    desk.answer("In this chat")
    app.click("Call again, or with other arguments…", app.view(desk.calls[0]))
    app.dialog.box.set_text("{word")
    app.click("Call", app.dialog)
    assert "not a JSON object" in app.dialog.problem.text()
    app.dialog.box.set_text('{"word": "xyz"}')
    app.click("Call", app.dialog)
    desk.answer("Allow once")
    assert [each.content for each in desk.calls] == ["The entry for xyz is zyx.", "The entry for b is b."]
    view = app.view(desk.calls[1])
    view.edit()
    view.editor.set_text("Nothing found.")
    app.click("Continue from this")
    app.settle()
    assert desk.model.last_request.chat.segments[-1].content == "Nothing found."
    assert desk.ran == ["a", "b", "xyz"]
    assert [leaf.content for leaf in app.chats.current.leaves()] == ["One.", "Two.", "Three."]


def test_stop_and_the_limits_lose_nothing(desk, app):
    desk.new_chat("look_up", "hang", "flood", "draw")
    app.workspace.preferences.change(tool_limits=ToolLimits(rounds=2, result_characters=200))
    desk.ask(
        thought("So.", call("book__flood")),
        thought("So.", call("book__draw")),
        thought("So.", call("book__hang")),
    )
    desk.answer("Allow once", settle=False)
    desk.answer("Allow once")
    flood, picture, _ = desk.calls
    assert flood.content.endswith("the first 200 of 20,005 characters.]")
    assert flood.attachments[0].text.endswith("finis")
    assert not any("finis" in segment.content for segment in desk.model.last_request.chat.segments)
    assert "cannot see images" in picture.content
    assert "limit on rounds" in app.texts()
    app.click("Try again")
    desk.answer("Allow once", settle=False)
    app.until(lambda: desk.ran == ["hang"])
    app.qtbot.keyClick(app.editor, Qt.Key.Key_Escape)
    app.settle()
    assert "may have taken effect" in app.view(desk.calls[-1]).body.head.brief.text()
    desk.model.say(saying("Sorry."))
    app.click("Continue")
    app.settle()
    assert (desk.ran, app.path[-1].content) == (["hang"], "Sorry.")


def test_a_call_that_was_cut_off_is_kept_and_never_run(desk, app):
    app.limit_replies(150)
    desk.ask(looking_up(prose(300, 1)), saying("Oh."))
    app.settle()
    assert [each.call.status for each in desk.calls] == ["cut"]
    app.click("Get a reply")
    app.settle()
    assert desk.ran == []
    assert not any(segment.call for segment in desk.model.last_request.chat.segments)


def test_a_message_sent_meanwhile_follows_the_last_round_even_out_of_sight(desk, app):
    desk.ask(looking_up("a"), looking_up("b"), saying("One."), saying("Two."))
    desk.until_asked()
    app.send("And then?", wait=False)
    app.chats.new()
    app.click("Show it")
    desk.answer("In this chat")
    app.restart()
    said = [each.content for each in app.path if each.content]
    assert said == [
        "Look it up.",
        "The entry for a is a.",
        "The entry for b is b.",
        "One.",
        "And then?",
        "Two.",
    ]
    assert len(app.chats.current.leaves()) == 1


def test_a_reordering_changes_nothing_and_a_real_change_is_offered_as_a_branch(desk, app):
    desk.new_chat("look_up", "die")
    desk.ask(looking_up("a"), saying("One."), looking_up("b"), saying("Two."))
    desk.answer("Always")
    frozen = app.path[0]
    (desk.folder / "reversed").touch()
    desk.restart_server()
    assert not app.workspace.chat_tools.is_outdated
    (desk.folder / "changed").touch()
    desk.registry.stop(desk.server.id)
    desk.ask()
    desk.answer("Allow once")  # the approval was for the old definition
    assert app.path[0] == frozen
    app.click("Update in a new branch")
    assert "new edition" in app.path[0].tools[1].description
    assert [leaf.content for leaf in app.chats.current.leaves()] == ["Two.", "Two."]


def test_calls_are_searched_exported_imported_without_rights_and_scrubbed(desk, app, tmp_path):
    desk.ask(looking_up("first\nzugzwang"), saying("Done."))
    desk.answer("In this chat")
    before = app.path
    for word in ("zugzwang", "gnawzguz"):
        assert [hit.message_id for hit in search(app.chats.saved.db, word)] == [desk.calls[0].id]
    for ending in ("json", "md", "html"):
        export_to(tmp_path / f"out.{ending}", [app.chats.current])
        assert all(word in (tmp_path / f"out.{ending}").read_text("utf-8") for word in ("look", "gnawzguz"))
    approvals = app.chats.current.chat.approvals
    app.message_actions.delete(desk.calls[0])
    app.restart()
    assert files_holding(app.folders.database.parent, "zugzwang") == []
    (exported,) = json.loads((tmp_path / "out.json").read_text("utf-8"))
    assert exported["chat"]["approvals"] == []
    exported["chat"]["approvals"] = approvals
    text = json.dumps([exported])
    for id in (before[0].chat_id, *(each.id for each in before)):
        text = text.replace(id, id[::-1])
    (tmp_path / "in.json").write_text(text)
    import_from(tmp_path / "in.json", app.chats.saved, lambda _: True)
    app.chats.open(before[0].chat_id[::-1])
    assert [(each.content, each.call) for each in app.path] == [(each.content, each.call) for each in before]
    assert app.chats.current.chat.approvals == ()
    desk.registry.allow(desk.server.tools[4], True)
    desk.ask(looking_up("again"), saying("Oh."))
    app.settle()
    assert "leads to no server" in desk.calls[-1].content
    assert "again" not in desk.ran


def test_a_remote_model_gets_the_tools_and_the_results(desk, app):
    function = {"name": "book__look_up", "arguments": '{"word": "far"}'}
    broken = {"name": "book__look_up", "arguments": "{'word'"}
    with remote_server() as server:
        calls = [{"index": 0, "id": "c0", "function": broken}, {"index": 1, "id": "c1", "function": function}]
        server.deltas = [({"tool_calls": calls}, "tool_calls")]
        use(app, server.address)
        desk.ask()
        desk.until_asked()
        server.deltas = [("Done.", "stop")]
        desk.answer("Allow once")
    body = next(each for each in server.received if each["messages"][-1]["role"] == "tool")
    assert body["tools"][0]["function"]["name"] == "book__look_up"
    assert [each["role"] for each in body["messages"]] == ["user", "assistant", "tool", "tool"]
    assert body["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert body["messages"][2]["content"].endswith("They were: {'word'")
    assert body["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "c1",
        "content": "The entry for far is raf.",
    }
    assert app.path[-1].content == "Done."


def test_replies_side_by_side_each_get_their_own_calls(desk, app):
    app.workspace.asking.set_count(2)
    desk.ask(looking_up("a"), looking_up("b"), saying("One."), saying("Two."))
    desk.answer("In this chat", settle=False)
    app.click("Show it")
    desk.answer("Allow once")
    assert sorted(desk.ran) == ["a", "b"]
    assert sorted(leaf.content for leaf in app.chats.current.leaves()) == ["One.", "Two."]
