"""Searched files and their passages, exported and imported."""

from app.exchange.commands import every_conversation
from app.exchange.exporting import export_to
from app.exchange.importing import import_from
from app.store.for_engine import engine_messages
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message, Passage
from app.store.store import Store
from tests.app.passages.books import FACT, QUESTION, searched


def test_an_imported_chat_has_the_same_prompt_and_other_formats_show_the_passages(tmp_path):
    before = Store(None)
    conversation = MessageTree(before, before.add(ChatRecord(title="Book")))
    file = searched(page_starts=(0, 900))
    passage = Passage("book.txt", FACT, file.text.index(FACT), "page 2")
    conversation.append(None, [Message("user", QUESTION, attachments=(file,), passages=(passage,))])
    for name in ("all.json", "all.md", "all.html"):
        export_to(tmp_path / name, every_conversation(before), [])
        assert "page 2" in (tmp_path / name).read_text("utf-8")
    after = Store(None)
    import_from(tmp_path / "all.json", after, lambda _: True)
    (imported,) = every_conversation(after)
    assert imported.on_view == conversation.on_view
    assert engine_messages(imported.on_view) == engine_messages(conversation.on_view)
