"""Importing SillyTavern's chats and character cards, and Jan's threads."""

import base64
import io
import json
from datetime import datetime

import pytest
from PIL import Image, PngImagePlugin

from app.exchange.commands import every_conversation
from app.exchange.importing import import_from
from app.store.store import Store
from tests.app.documents.test_folder import write

HEADER = {"user_name": "unused", "character_name": "unused", "chat_metadata": {}}
CARD = {
    "name": "Mira",
    "description": "{{char}} keeps a lighthouse.\r\nShe owes {{User}} a favour.",
    "personality": "dry",
    "scenario": "",
    "first_mes": "<USER>! Come in.",
    "mes_example": "<START>\n{{char}}: Mind the stairs.",
}
NEWER_FIELDS = {
    "system_prompt": "{{original}} Be terse.",
    "creator_notes": "Made on a Sunday",
    "alternate_greetings": ["Who goes there? 山"],
    "character_book": {
        "entries": [
            {"keys": ["lamp"], "content": "It burns oil.", "enabled": True},
            {"keys": ["cat"], "content": "There is none.", "enabled": False},
        ]
    },
}


@pytest.fixture
def store():
    return Store(None)


@pytest.fixture
def bring(store, tmp_path):
    return lambda files: import_from(write(tmp_path, files), store, lambda fraction: True)


def lines(*values):
    return "\r\n".join(map(json.dumps, values))


def turn(name, text, **fields):
    return {"name": name, "is_user": name == "Ann", "send_date": "June 19, 2023 2:20pm", "mes": text} | fields


def picture(**cards):
    info = PngImagePlugin.PngInfo()
    for keyword, card in cards.items():
        info.add_text(keyword, base64.b64encode(json.dumps(card, ensure_ascii=False).encode()).decode())
    file = io.BytesIO()
    Image.new("RGB", (4, 4)).save(file, "PNG", pnginfo=info)
    return file.getvalue()


def the_chat(store):
    (conversation,) = every_conversation(store)
    return conversation


def texts(messages):
    return [message.content for message in messages]


def test_swipes_become_siblings_and_a_later_import_adds_only_what_is_new(bring, store):
    details = [{"extra": {"reasoning": "a plan"}}, None]
    turns = [
        turn("Mira", "Hello, Ann", swipes=["Hello, Ann", "Hi, {{user}}"], swipe_id=0),
        turn(
            "Ann", "Tea?", is_system=True, extra={"files": [{"name": "menu.txt", "url": "/user/files/1.txt"}]}
        ),
        turn("Mira", "Yes, edited", swipes=["No", "Yes", "Maybe"], swipe_id=1, swipe_info=details),
        turn("SillyTavern System", "Slash commands", is_system=True, extra={"type": "help"}),
    ]
    assert bring({"Tea time.jsonl": lines(HEADER, *turns)}).skipped == []
    chat = the_chat(store)
    assert (chat.chat.title, texts(chat.on_view)) == ("Tea time", ["Hello, Ann", "Tea?", "Yes, edited"])
    assert texts(chat.children(None)) == ["Hello, Ann", "Hi, Ann"]
    replies = chat.children(chat.on_view[1].id)
    assert (texts(replies), replies[0].reasoning) == (["No", "Yes, edited", "Maybe"], "a plan")
    assert chat.on_view[1].attachments[0].name == "menu.txt (not in the export)"
    outcome = bring({"Tea time.jsonl": lines(HEADER, *turns, turn("Ann", "Good"))})
    assert (outcome.chats, outcome.messages, the_chat(store).on_view[-1].content) == (0, 1, "Good")


@pytest.mark.parametrize(
    "when",
    [
        "June 19, 2023 12:20am",
        "2023-6-19 @00h 20m 00s 682ms",
        "2023-06-19@00h20m00s",
        datetime(2023, 6, 19, 0, 20).astimezone().isoformat(),
        datetime(2023, 6, 19, 0, 20).timestamp() * 1000,
    ],
)
def test_each_way_that_sillytavern_has_written_a_time(bring, store, when):
    bring({"a.jsonl": lines(HEADER, turn("Ann", "Hi", send_date=when))})
    assert datetime.fromtimestamp(the_chat(store).chat.updated_at) == datetime(2023, 6, 19, 0, 20)


def test_a_group_chat_names_its_speakers_and_one_cut_short_keeps_the_rest(bring, store):
    whole = lines(turn("Mira", "One"), turn("Tom", "Two"), turn("Ann", "Three"), turn("Tom", "Four"))
    outcome = bring({"group.jsonl": whole[:-20]})
    assert texts(the_chat(store).on_view) == ["Mira: One", "Tom: Two", "Three"]
    assert "cut short" in outcome.skipped[0]


def test_a_card_becomes_a_pin_that_its_chats_begin_with(bring, store):
    newest = {"spec": "chara_card_v3", "data": CARD | NEWER_FIELDS}
    files = {
        "characters/Mira.png": picture(chara=CARD, ccv3=newest),
        "chats/Mira/First.jsonl": lines(HEADER, turn("Mira", "Hello"), turn("Ann", "Hi")),
        "backups/chat_mira_20230619-142000.jsonl": lines(HEADER, turn("Mira", "Hello")),
        "backgrounds/sea.png": picture(),
    }
    assert bring(files).skipped == ["1 file with no chats in a known format: sea.png"]
    (pin,) = store.pins()
    (system,) = pin.messages
    assert (pin.name, pin.greetings, pin.is_held) == ("Mira", ("User! Come in.", "Who goes there? 山"), False)
    for part in (
        "in character. Be terse.",
        "Mira keeps a lighthouse.\nShe owes User a",
        "dry",
        "Mira: Mind the",
    ):
        assert part in system.content
    assert ("Sunday" in system.content, system.attachments[0].text) == (False, "lamp\nIt burns oil.")
    chat = the_chat(store)
    assert (chat.chat.pin_id, texts(chat.on_view)) == (pin.id, [system.content, "Hello", "Hi"])
    assert (bring(files).known, len(the_chat(store).messages)) == (2, 3)


def test_a_bad_card_is_named_and_the_others_import(bring, store):
    outcome = bring(
        {"a.json": json.dumps(CARD), "b.json": json.dumps(CARD | {"name": "Tom", "description": 5})}
    )
    assert ([pin.name for pin in store.pins()], outcome.skipped[0][:6]) == (["Mira"], "'Tom':")


def said_in_jan(id, role, text, *more, **metadata):
    content = [*more, {"type": "text", "text": {"value": text, "annotations": []}}]
    return {
        "id": id,
        "thread_id": "t",
        "role": role,
        "content": content,
        "created_at": 1.7e12,
        "metadata": metadata,
    }


def thread(*messages):
    head = {
        "id": "t",
        "title": "Porto",
        "updated": 1.7e9 + 5,
        "assistants": [{"instructions": "Be brief."}],
        "metadata": {"is_favorite": True},
    }
    return {"threads/t/thread.json": json.dumps(head, indent=2), "threads/t/messages.jsonl": lines(*messages)}


def test_a_thread_of_jan_has_its_title_prompt_reasoning_and_files(bring, store):
    listed = "- file_id: 1, name: a, b.txt, size: 4\n- file_id: 2, name: big.pdf, chunks: 9\n"
    image = {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(picture()).decode()}"},
    }
    files = thread(
        said_in_jan(
            "1",
            "user",
            f"Read\n\n[ATTACHED_FILES]\n{listed}[/ATTACHED_FILES]",
            image,
            inline_file_contents=[{"name": "a, b.txt", "content": "text"}],
        ),
        said_in_jan("2", "assistant", "<think>old plan</think>Done"),
        said_in_jan("3", "tool", "a result"),
        said_in_jan("4", "assistant", "More", {"type": "reasoning", "text": {"value": "new plan"}}),
    )
    assert bring(files).skipped == []
    chat = the_chat(store)
    assert (chat.chat.title, chat.chat.starred) == ("Porto", True)
    assert texts(chat.on_view) == ["Be brief.", "Read", "Done", "More"]
    assert [message.reasoning for message in chat.on_view[2:]] == ["old plan", "new plan"]
    assert [file.name for file in chat.on_view[1].attachments] == [
        "a, b.txt",
        "big.pdf (not in the export)",
        "Image",
    ]
    assert bring(files).messages == 0


def test_the_versions_of_a_message_in_jan_are_branches(bring, store):
    bring(
        thread(
            said_in_jan("1", "user", "Question", parentId=None, activeChildId="2"),
            said_in_jan("2", "assistant", "Chosen", parentId="1"),
            said_in_jan("3", "assistant", "Newer", parentId="1"),
            said_in_jan("4", "user", "And?", parentId="2"),
            said_in_jan("5", "assistant", "Detached", parentId=None),
        )
    )
    chat = the_chat(store)
    assert texts(chat.on_view[1:]) == ["Question", "Chosen", "And?", "Detached"]
    assert texts(chat.children(chat.on_view[1].id)) == ["Chosen", "Newer"]
