"""A notice stays with its chat, and goes with its cause."""

from tests.models import prose


def test_a_refusal_stays_with_its_chat_until_a_larger_context_is_loaded(app):
    app.reload(context=512)
    app.send(prose(2000, 0))
    refusal = app.workspace.notices.current.text
    refused_id = app.chats.current.chat.id
    assert refusal in app.texts()
    app.chats.new()
    app.send("a")
    assert refusal not in app.texts()
    app.chats.open(refused_id)
    app.until(lambda: refusal in app.texts())
    app.reload(context=4096)
    assert refusal not in app.texts()


def test_a_failed_load_is_told_in_every_chat_until_the_next_load(app, tmp_path):
    models = app.workspace.models
    good = models.path
    models.load(str(tmp_path / "gone.gguf"))
    app.until(lambda: not models.loading)
    failure = app.workspace.notices.current.text
    app.chats.new()
    assert failure in app.texts()
    models.load(good)
    assert failure not in app.texts()


def test_a_chats_notice_does_not_take_the_place_of_undo(app):
    notices = app.workspace.notices
    app.fill("a river")
    app.chats.delete(app.chats.current.chat.id)
    notices.error("Trouble here", app.chats.current.chat.id)
    app.click("Dismiss")
    app.click("Undo")
    assert ([message.content for message in app.path], notices.current) == (["a river"], None)
