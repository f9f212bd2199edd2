"""Documents larger than the context, in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from app.settings import KnownModel
from app.store.for_engine import engine_message
from app.store.records import Attachment
from app.ui.chat.sources import Sources
from engine.chat import ModelOptions
from tests.app.documents.files import pdf, text_at
from tests.app.documents.test_window import attach
from tests.app.driver import files_holding
from tests.app.passages.books import FACT, QUESTION, book_text, filler
from tests.app.passages.steps import attach_searched, pin_searched, prompt_tokens


@pytest.fixture(autouse=True)
def room(app):
    app.reload(context=8192)


def test_a_long_file_is_searched_and_each_question_reads_only_what_it_adds(app, book, tmp_path):
    app.workspace.preferences.change(read_ahead=False)
    before = app.send("Hello there, " * 20)
    (tmp_path / "note.txt").write_text("A short note.")
    attach_searched(app, tmp_path / "note.txt", book)
    assert "will be searched" in app.workspace.notices.current.text
    first = app.send(QUESTION)
    question = app.path[-2]
    assert [file.access for file in question.attachments] == ["whole", "passages"]
    assert FACT in engine_message(question).text
    assert "Read whole" in app.texts(app.view(question))
    assert "Searched" in app.texts(app.view(question))
    second = app.send("Tell me of barley, gravel and copper.")
    assert len(app.path[-2].passages) > 1
    for earlier, reply in ((before, first), (first, second)):
        assert reply.state == "done"
        assert reply.stats.reused_tokens >= prompt_tokens(earlier)
    app.restart()
    app.message_actions.regenerate(app.path[-1])
    app.settle()
    assert prompt_tokens(app.path[-1]) == prompt_tokens(second)


@pytest.mark.parametrize("kind", ["hybrid", "window"])
def test_passages_ahead_of_a_draft_that_was_read_cost_no_history(app, book, tiny, kind):
    app.workspace.models.load(str(tiny(kind)), KnownModel(ModelOptions(context=8192)))
    app.until(lambda: not app.workspace.models.loading)
    attach_searched(app, book)
    first = app.send("Tell me of barley, gravel and copper.")
    app.editor.setPlainText(QUESTION)
    app.until(lambda: (cost := app.workspace.drafts.cost) and cost.draft_tokens[-1] > 20 > cost.unread_tokens)
    second = app.send(QUESTION)
    assert second.stats.read_tokens + second.stats.ahead_tokens < len(engine_message(app.path[-2]).text) + 50
    assert prompt_tokens(first) > 1000


def test_a_file_that_is_sent_before_a_model_has_counted_it_is_not_refused(app, book):
    app.workspace.drafts.set_attachments([Attachment("book.txt", book_text())])
    reply = app.send(QUESTION)
    assert reply.state == "done"
    assert list(app.chats.current.messages.values()) == app.path
    assert FACT in app.path[-2].passages[0].text
    assert app.chats.current.chat.title
    assert not app.workspace.drafts.now


def test_a_click_on_a_source_opens_its_page(app, book, tmp_path):
    pages = [text_at(50, 700, line) for line in filler(300)]
    pages[211] = text_at(50, 700, FACT)
    path = tmp_path / "a&amp;b.pdf"
    path.write_bytes(pdf(pages))
    attach_searched(app, path)
    app.send(QUESTION)
    app.restart()
    sources = app.view(app.path[-1]).findChild(Sources)
    shown = QTextDocument()
    shown.setHtml(sources.text())
    assert shown.toPlainText() == "Sources · a&amp;b.pdf: page 212"
    sources.setFocus()
    sources.focusNextChild()
    app.qtbot.keyClick(sources, Qt.Key.Key_Return)
    assert app.dialog.windowTitle() == "a&amp;b.pdf, page 212"
    assert app.dialog.findChild(QPlainTextEdit).toPlainText().strip() == FACT


def test_the_user_can_have_a_file_searched_that_would_fit(app, book):
    book.write_text(FACT)
    attach(app, book)
    app.click("Whole or searched")
    menu = QApplication.activePopupWidget()
    next(action for action in menu.actions() if action.text() == "Searched").trigger()
    menu.close()
    app.send(QUESTION)
    assert [passage.text for passage in app.path[-2].passages] == [FACT]


def test_an_edited_question_gets_passages_of_its_own(app, book):
    attach_searched(app, book)
    app.send("Tell me of barley, gravel and copper.")
    app.message_actions.edit(app.path[-2], QUESTION)
    app.settle()
    assert [FACT in passage.text for passage in app.path[-2].passages] == [True]


def test_a_pinned_file_that_is_too_long_is_searched_in_its_chats(app, book):
    pin_searched(app, book)
    assert app.send(QUESTION).state == "done"
    assert app.path[0].pinned
    assert FACT in app.path[-2].passages[0].text


def test_a_temporary_chat_and_a_deleted_one_leave_no_text_on_disk(app, book):
    attach_searched(app, book)
    app.send(QUESTION)
    assert files_holding(app.folders.data, "Zebulon")
    app.chats.delete(app.chats.current.chat.id)
    app.chats.new(temporary=True)
    attach_searched(app, book)
    app.send(QUESTION)
    assert FACT in app.path[-2].passages[0].text
    app.restart()
    assert files_holding(app.folders.data, "Zebulon") == files_holding(app.folders.data, "zebulon") == []
