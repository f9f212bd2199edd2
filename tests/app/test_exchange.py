import io
import json
import tempfile
import zipfile
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from app.cli import main
from app.exchange.commands import every_conversation
from app.exchange.exporting import export_to
from app.exchange.importing import import_from
from app.store.message_tree import MessageTree
from app.store.records import Attachment, ChatRecord, Draft, Message, PinRecord
from app.store.search import search
from app.store.store import Store
from app.store.values import StatsRecord
from engine.chat import Adapter, Sampling
from engine.errors import RefusedError
from tests.addons import picture
from tests.app import exports

EXPORTS = {
    "ChatGPT": (json.dumps([exports.chatgpt()]), True, 2),
    "Claude": (json.dumps(exports.claude()), False, 1),
    "Open WebUI": (json.dumps(exports.open_webui()), True, 1),
    "LM Studio": (json.dumps(exports.lm_studio(), indent=2), True, 0),
    "llama.cpp": (json.dumps(exports.llama_cpp()), False, 1),
    "llama.cpp lines": ("\n".join(map(json.dumps, exports.llama_cpp_lines())), False, 1),
}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data" / "branchline.db")


@pytest.fixture
def bring(store, tmp_path):
    def run(content, proceed=lambda fraction: True):
        (tmp_path / "download").write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
        return import_from(tmp_path / "download", store, proceed)

    return run


@pytest.mark.parametrize("program", EXPORTS)
def test_everything_survives_and_a_second_import_adds_nothing(bring, store, program):
    text, has_system, file_count = EXPORTS[program]
    download = zipped(
        {
            "export/any name": text,
            "__MACOSX/._x": "{",
            "user.json": '{"id": 1}',
        }
        | ({"file-abc-photo.png": picture(0)} if program == "ChatGPT" else {})
    )
    assert (bring(download).skipped, bring(download).messages) == ([], 0)
    (conversation,) = every_conversation(store)
    *system, question, answer, _ = conversation.on_view
    assert [message.content for message in conversation.on_view] == ["Be brief."] * has_system + [
        "Where?",
        "Lisbon",
        "Why?",
    ]
    assert [each.content for each in conversation.children(question.id)] in (
        ["Lisbon", "Porto"],
        ["Porto", "Lisbon"],
    )
    assert (answer.reasoning, len(question.attachments), len(conversation.messages)) == (
        "a plan",
        file_count,
        4 + len(system),
    )
    assert (conversation.chat.title, conversation.chat.date) == ("Trip", datetime.fromtimestamp(exports.WHEN))
    assert len(search(store.db, "porto")) == 1


@pytest.mark.parametrize("packing", ["utf-8-sig", "utf-16", "zip in a zip", "folder"])
def test_however_it_was_saved(store, tmp_path, packing):
    text = json.dumps([exports.chatgpt(title="山 é")], ensure_ascii=False, indent=1)
    path = tmp_path / "download"
    if packing == "folder":
        (path / "inner").mkdir(parents=True)
        (path / "inner" / "conversations-000.json").write_text(text, "utf-8")
    else:
        path.write_bytes(
            zipped({"a/b.zip": zipped({"c.json": text})}) if " " in packing else text.encode(packing)
        )
    import_from(path, store, lambda fraction: True)
    assert [chat.title for chat in store.every_chat()] == ["山 é"]


def test_a_later_export_adds_only_what_is_new(bring, store):
    bring([exports.chatgpt()])
    store.change(store.every_chat()[0], title="Mine")
    grown = exports.chatgpt()
    grown["mapping"]["new"] = exports.gpt_node("more", "assistant", "Sun")
    outcome = bring([grown, exports.chatgpt("c2"), exports.chatgpt("c2")])
    assert (outcome.chats, outcome.messages, outcome.known) == (1, 6, 1)
    mine = next(each for each in every_conversation(store) if each.chat.title == "Mine")
    assert mine.on_view[-1].content == "Sun"


def test_bad_conversations_are_named_and_the_rest_import(bring):
    wrong = exports.chatgpt("c3", "Wrong")
    wrong["mapping"]["q"]["message"]["content"] = 7
    half_a_character = exports.chatgpt("c4")
    half_a_character["mapping"]["b"] = exports.gpt_node("q", "assistant", "cut \ud83d")
    values = [
        {"title": "Empty", "create_time": 1},
        wrong,
        half_a_character,
        exports.chatgpt(),
        exports.chatgpt("c5"),
    ]
    outcome = bring(json.dumps(values).encode()[:-50])
    assert outcome.chats == 2
    assert [line.partition(":")[0] for line in outcome.skipped] == [
        "'Empty'",
        "'Wrong'",
        "The rest of download",
    ]


def test_a_long_chain_and_a_loop(bring, store):
    mapping = {
        str(n): exports.gpt_node(str(n - 1), ("user", "assistant")[n % 2], str(n)) for n in range(10_000)
    }
    loop = {"a": exports.gpt_node("b", "user", "a"), "b": exports.gpt_node("a", "user", "b")}
    bring([{"id": "1", "mapping": mapping}, {"id": "2", "mapping": loop}])
    assert sorted(len(each.on_view) for each in every_conversation(store)) == [2, 10_000]


def test_a_cancel_leaves_whole_conversations(bring, store):
    answers = iter([True] * 150)
    outcome = bring([exports.chatgpt(str(n)) for n in range(300)], lambda fraction: next(answers, False))
    assert (outcome.was_cancelled, outcome.chats) == (True, 151)
    assert [len(each.messages) for each in every_conversation(store)] == [5] * 151


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"manifest-1.json": "{}"}), "holds only links"),
        (b"hello", "holds no conversations"),
        (zipped({"a": "x" * 99})[:-9], "damaged or unfinished zip"),
        (zipped({"../../a.json": " " * 2**21}), "unpacks to 2.0 MiB; the limit is 1.0 MiB"),
    ],
    ids=range(4),
)
def test_refusals_name_the_cause(bring, monkeypatch, content, cause):
    monkeypatch.setattr("app.exchange.sources.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(RefusedError, match=cause):
        bring(content)


texts = st.text(st.characters(codec="utf-8"), max_size=12)
files = st.lists(st.builds(Attachment, texts, texts, st.binary(max_size=9)), max_size=2).map(tuple)
stats = st.none() | st.just(StatsRecord("m", "stopped", 1, 2, 3, 4, 0.5, 0.25, left_out=(1, 3), miss="cold"))
messages = st.builds(
    Message,
    st.sampled_from(["system", "user", "assistant"]),
    texts,
    texts,
    files,
    stats=stats,
    edited=st.booleans(),
)
chats = st.builds(
    ChatRecord,
    title=texts.filter(bool),
    starred=st.booleans(),
    archived=st.booleans(),
    thinking=st.booleans(),
    sampling=st.none() | st.builds(Sampling, temperature=st.floats(0, 2)),
    steering=st.lists(st.builds(Adapter, texts), max_size=2).map(tuple),
    draft=st.none() | st.builds(Draft, texts, files),
)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(chats, st.lists(st.tuples(st.integers(0, 9), messages), max_size=6)), max_size=3),
    st.lists(messages, min_size=1, max_size=2),
)
def test_export_and_import_round_trip(trees, pinned):
    before = Store(None)
    after = Store(None)
    before.add(PinRecord("Pin", tuple(pinned)))
    for chat, additions in trees:
        conversation = MessageTree(before, before.add(chat))
        for index, message in additions:
            parents = [None, *conversation.messages]
            conversation.append(parents[index % len(parents)], [message])
    with tempfile.TemporaryDirectory() as folder:
        export_to(path := Path(folder, "all.json"), every_conversation(before), before.pins())
        assert import_from(path, after, lambda fraction: True).skipped == []

    def contents(store):
        return store.pins(), {each.chat.id: (each.chat, each.messages) for each in every_conversation(store)}

    assert contents(after) == contents(before)


CODE = "#include <vector>\n\tif (a && b) {}  \n"
MARKUP = "<script>alert(1)</script> List<int>"


@pytest.fixture
def marked_up(store):
    conversation = MessageTree(store, store.add(ChatRecord(title=MARKUP)))
    question = Message(
        "user", MARKUP, attachments=(Attachment(MARKUP, "```"), Attachment('"><b>', image=picture(0)))
    )
    reply = Message(
        "assistant", f"{MARKUP} ![x](http://127.0.0.1:9/x) [y](javascript:z)\n```cpp\n{CODE}```", MARKUP
    )
    conversation.append(
        None, [question, reply, Message("assistant", "```\nstopped"), Message("user", "last")]
    )
    return conversation


def test_in_html_text_stays_text(marked_up, tmp_path):
    export_to(tmp_path / "a.html", [marked_up])
    tags = []
    data = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = data.append
    parser.feed((tmp_path / "a.html").read_text("utf-8"))
    assert not {"script", "int", "b"} & {tag for tag, _ in tags}
    assert [attributes["src"][:11] for tag, attributes in tags if tag == "img"] == ["data:image/"]
    assert not any(attributes.get("href", "").startswith("javascript") for _, attributes in tags)
    assert ("".join(data).count(MARKUP), CODE in data) == (5, True)


def test_in_markdown_code_comes_out_byte_for_byte(marked_up, tmp_path):
    assert (
        main(["export", str(tmp_path / "a.md"), "--chat", MARKUP, "--data-dir", str(tmp_path / "data")]) == 0
    )
    fences = [
        token.content
        for token in MarkdownIt().parse((tmp_path / "a.md").read_text("utf-8"))
        if token.type == "fence"
    ]
    assert fences == ["```\n", f"{MARKUP}\n", CODE, "stopped\n"]


@pytest.mark.parametrize("ending", ["json", "md", "html"])
@pytest.mark.parametrize("folder", ["missing", "no library", "an empty library"])
def test_the_wrong_data_folder_leaves_an_earlier_export_alone(tmp_path, capsys, ending, folder):
    earlier = tmp_path / f"all.{ending}"
    earlier.write_text("earlier")
    if folder == "no library":
        (tmp_path / folder).mkdir()
    if folder == "an empty library":
        Store(tmp_path / folder / "branchline.db").close()
    before = set(tmp_path.rglob("*"))
    assert main(["export", str(earlier), "--data-dir", str(tmp_path / folder)]) == 1
    assert folder in capsys.readouterr().err
    assert earlier.read_text() == "earlier"
    assert set(tmp_path.rglob("*")) == before


def test_the_commands_say_what_is_wrong(marked_up, tmp_path, capsys):
    for arguments in (
        ["export", str(tmp_path / "a.pdf")],
        ["export", "a.md", "--chat", "None"],
        ["import", "no such"],
    ):
        assert main([*arguments, "--data-dir", str(tmp_path / "data")]) == 1
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("must end in .json", "No chat has", "No such file"))


def test_an_imported_chat_goes_on_with_a_local_model(app, tmp_path):
    (tmp_path / "export.zip").write_bytes(
        zipped({"conversations.json": json.dumps([exports.chatgpt(), {"create_time": 1}])})
    )
    app.workspace.exchange.import_from(tmp_path / "export.zip")
    app.until(lambda: "Imported 1 chat with 5 messages. Skipped: 1." in app.texts())
    app.choose("chat", "Trip")
    assert app.send("a").stats.written_tokens == 8
    app.workspace.exchange.export_library(tmp_path / "all.json")
    app.until(lambda: "Exported to" in app.texts())
    assert len(json.loads((tmp_path / "all.json").read_text("utf-8"))[0]["messages"]) == 7
    app.workspace.exchange.export_chats([app.chats.current.chat.id], tmp_path / "one.html")
    app.until(lambda: "one.html" in app.texts())
    assert "<p>Lisbon</p>" in (tmp_path / "one.html").read_text("utf-8")
