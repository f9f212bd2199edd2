"""Each fault is really caused, and nothing is lost."""

import os
import shutil
import signal
from contextlib import contextmanager

import pytest

from app.store.store import Store
from tests.app import scripts
from tests.models import prose, write_model
from tests.shapes import Shape

posix = pytest.mark.skipif(os.name != "posix", reason="resource limits and file modes")


@contextmanager
def no_room_on_disk():
    """The kernel refuses every write to a file."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def stored_path(app):
    store = Store(app.folders.database)
    messages = store.messages(app.chats.current.chat.id)
    store.close()
    return messages


@posix
def test_a_reply_that_a_full_disk_cannot_take_is_saved_later(app):
    app.limit_replies(200)
    reply = app.send(prose(300, 0), wait=False)
    with no_room_on_disk():
        app.settle()
        app.editor.setPlainText("a draft")
        app.workspace.preferences.change(theme="dark")
        assert "Is the disk full" in app.texts()
        written = app.path[-1].content
        assert app.chats.saved.messages(reply.chat_id)[-1].content == written != ""
        assert not app.window.close()
        app.until(lambda: "they will be lost" in app.texts())
    assert stored_path(app)[-1].content == ""
    app.until(lambda: stored_path(app)[-1].content == written)
    app.until(lambda: not app.workspace.notices.current)
    app.restart()
    assert (app.path[-1].state, app.editor.text, app.workspace.preferences.now.theme) == (
        "done",
        "a draft",
        "dark",
    )


@posix
def test_a_message_that_a_full_disk_cannot_take_stays_a_draft(app, qtbot):
    app.send("a river")
    with no_room_on_disk(), qtbot.captureExceptions() as raised:
        app.send("a stone")
    app.workspace.faults.occurred.emit(raised[0][1])
    app.until(lambda: "Is the disk full" in app.texts())
    assert (len(app.path), app.editor.text) == (2, "a stone")
    app.send("a stone")
    assert [message.content for message in stored_path(app)[::2]] == ["a river", "a stone"]


@posix
def test_a_read_only_folder_is_named_and_left_alone(tmp_path, tiny):
    scripts.run(scripts.look, tmp_path)
    before = (tmp_path / "branchline.db").read_bytes()
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    tmp_path.chmod(0o500)
    code, told = scripts.run(scripts.look, tmp_path, given="OK", prefix=as_user)
    tmp_path.chmod(0o700)
    assert (code, f"Could not write to {tmp_path}" in told["box"]) == (1, True)
    assert (tmp_path / "branchline.db").read_bytes() == before


def test_the_cache_folder_is_deleted_while_running(app):
    app.send(prose(600, 0))
    app.until(lambda: list(app.folders.cache.glob("*.span")))
    app.restart()
    app.workspace.preferences.change(read_ahead=False)
    shutil.rmtree(app.folders.cache)
    assert app.send("a river").state == "done"
    app.restart()
    assert app.send("a stone").stats.reused_tokens > 600


def test_after_a_native_abort_the_next_start_has_everything_and_says_so(tmp_path, tiny):
    code, _ = scripts.run(scripts.abort, tmp_path, tiny(), "a draft")
    assert code == (-signal.SIGABRT if os.name == "posix" else 3)
    _, told = scripts.run(scripts.look, tmp_path)
    (question, _), (reply, state) = told["path"]
    assert (question, bool(reply), state) == (prose(500, 0), True, "interrupted")
    assert (told["draft"][:8], told["has_model"]) == ("a draft.", False)
    assert "crashed last time (aborted)" in told["labels"]
    assert "GGML_ASSERT" in (tmp_path / "logs" / "branchline.log").read_text("utf-8")
    _, told = scripts.run(scripts.look, tmp_path)
    assert ("crashed" in told["labels"], told["has_model"]) == (False, True)


def test_a_python_error_is_shown_and_logged_without_its_words(tmp_path, tiny):
    code, told = scripts.run(scripts.fail, tmp_path, tiny())
    assert (code, told.pop("afterwards")) == (0, "done")
    assert {place: "KeyError" in text for place, text in told.items()} == dict.fromkeys(
        ["slot", "background", "engine"], True
    )
    log = (tmp_path / "logs" / "branchline.log").read_text("utf-8")
    assert (log.count("in slip") >= 3, scripts.SECRET in log) == (True, False)


def test_quitting_in_the_middle_of_a_load(tmp_path):
    model = write_model(tmp_path / "deep.gguf", "attention", shape=Shape(layers=100, width=256))
    assert scripts.run(scripts.quit_loading, tmp_path, model) == (0, {"is_loading": True})
    assert "abruptly" not in scripts.run(scripts.look, tmp_path)[1]["labels"]


def test_quitting_in_the_middle_of_a_reply(app):
    app.limit_replies(0)
    app.send("a river", wait=False)
    app.until(lambda: app.path[-1].content)
    shown = app.path[-1].content
    app.restart()
    assert (app.path[-1].content, app.path[-1].state) == (shown, "interrupted")
