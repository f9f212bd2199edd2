"""Backups, damage, and the databases of every format."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database, Migrations

from app.cli import main
from app.exchange.own import FORMAT
from app.store import backups, schema
from app.store.errors import DamagedError, StoreError
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.recovery import latest_sound_backup, recover
from app.store.search import search
from app.store.store import Store
from tests.app import scripts

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def path(tmp_path):
    """Two chats that a backup has, and one that came after it."""
    path = tmp_path / "branchline.db"
    with closing(Store(path)) as store:
        for title in ("first", "second", "newer"):
            if title == "newer":
                backups.back_up(store.db.conn, path)
            conversation = MessageTree(store, store.add(ChatRecord(title=title)))
            conversation.append(None, [Message("user", f"{title.upper()} " * 3000)])
    return path


def spoil_page_of(path, word):
    content = bytearray(path.read_bytes())
    page = content.index(f"{word} ".encode() * 500) // 4096 * 4096
    content[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(content)


def titles(path):
    with closing(Store(path)) as store:
        backups.check(store.db.conn)
        return {chat.title for chat in store.every_chat() if store.messages(chat.id)}


def is_within(expected, found):
    """Later formats may add fields."""
    if isinstance(expected, dict):
        return all(is_within(value, found[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(found) and all(map(is_within, expected, found))
    return expected == found


@pytest.mark.parametrize("version", [each.name for each in schema.migrations.pending(Database(memory=True))])
def test_every_format_opens_whole(version, tmp_path):
    shutil.copy(FORMATS / f"{version}.db", tmp_path / "branchline.db")
    assert main(["export", str(tmp_path / "all.json"), "--data-dir", str(tmp_path)]) == 0
    assert main(["import", str(FORMATS / f"{version}.json"), "--data-dir", str(tmp_path / "other")]) == 0
    assert main(["export", str(tmp_path / "imported.json"), "--data-dir", str(tmp_path / "other")]) == 0
    stored = [
        item | {"branchline": FORMAT} for item in json.loads((FORMATS / f"{version}.json").read_bytes())
    ]
    for name in ("all.json", "imported.json"):
        assert is_within(stored, json.loads((tmp_path / name).read_bytes()))
    with closing(Store(tmp_path / "branchline.db")) as store:
        assert search(store.db, "会议")


def test_a_migration_is_preceded_by_a_backup_and_a_failed_one_changes_nothing(path, monkeypatch):
    later = Migrations("branchline")
    later(name="1")(schema.first_format)
    later(name="2")(schema.second_format)
    later(name="3")(schema.third_format)

    @later(name="4")
    def fail_halfway(db):
        db.execute("delete from messages")
        db.execute("not sql")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(schema, "migrations", later)
        Store(path)
    assert titles(path) == titles(backups.backups_of(path)[0]) == {"first", "second", "newer"}


def test_one_backup_a_day_and_the_newest_three_are_kept(path):
    (made,) = backups.backups_of(path)
    assert not backups.is_due(path)
    for day in range(1, 5):
        shutil.copy(made, made.with_name(f"2026-01-0{day}-120000.db"))
    made.unlink()
    assert backups.is_due(path)
    with closing(sqlite3.connect(path)) as connection:
        backups.back_up(connection, path)
    assert [backup.name[:10] for backup in backups.backups_of(path)[1:]] == ["2026-01-04", "2026-01-03"]


def test_a_damaged_database_is_never_backed_up(path):
    spoil_page_of(path, "SECOND")
    before = {backup: backup.read_bytes() for backup in backups.backups_of(path)}
    with closing(sqlite3.connect(path)) as connection, pytest.raises(DamagedError):
        backups.back_up(connection, path)
    assert {backup: backup.read_bytes() for backup in backups.backups_of(path)} == before


@pytest.mark.parametrize(
    ("spoil", "with_backup", "expected"),
    [
        (lambda path: spoil_page_of(path, "SECOND"), True, {"first", "second", "newer"}),
        (lambda path: spoil_page_of(path, "SECOND"), False, {"first", "newer"}),
        (lambda path: path.write_bytes(b"\0" * 100 + path.read_bytes()[100:]), True, {"first", "second"}),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), True, {"first", "second"}),
    ],
)
def test_recovery_sets_the_file_aside_and_rescues_what_it_can(path, spoil, with_backup, expected):
    spoil(path)
    damaged = path.read_bytes()
    aside = recover(path, latest_sound_backup(path) if with_backup else None)
    assert (titles(path), (aside / path.name).read_bytes()) == (expected, damaged)


def test_a_damaged_backup_is_passed_over(path):
    (sound,) = backups.backups_of(path)
    sound.with_name("2999-01-01-000000.db").write_bytes(sound.read_bytes()[:9000])
    assert latest_sound_backup(path) == sound


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_database_is_not_silently_begun_again(path, spoil, capsys):
    spoil(path)
    assert main(["export", str(path.with_suffix(".json")), "--data-dir", str(path.parent)]) == 1
    assert "empty or missing). Open the window to recover it" in capsys.readouterr().err


def test_the_window_offers_the_backup(path):
    path.write_bytes(b"not a database" * 99)
    code, told = scripts.run(scripts.look, path.parent, given="Quit")
    assert (code, "from the backup of" in told["box"], path.read_bytes()[:3]) == (1, True, b"not")
    code, told = scripts.run(scripts.look, path.parent, given="with the backup")
    assert (code, "The damaged one is in" in told["labels"], titles(path)) == (0, True, {"first", "second"})


def test_damage_found_while_the_window_is_open_leads_to_the_same_offer(path):
    spoil_page_of(path, "SECOND")
    (backup,) = backups.backups_of(path)
    backup.rename(backup.with_name("2026-01-01-120000.db"))
    code, told = scripts.run(scripts.check_database, path.parent, given="with the backup")
    assert (code, "was rebuilt" in told["labels"], titles(path)) == (0, True, {"first", "second", "newer"})


def test_garbled_text_counts_as_damage_and_is_not_quoted(path, capsys):
    path.write_bytes(path.read_bytes().replace(b"SECOND SECOND", b"SECOND \xff\xffCOND"))
    assert main(["export", str(path.with_suffix(".json")), "--data-dir", str(path.parent)]) == 1
    said = capsys.readouterr().err
    assert ("is damaged" in said, "SECOND" in said) == (True, False)
