import errno
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace

import pytest

from cache.cache import Cache
from cache.settings import MIB
from cache.spans import Identity
from tests.cache.sequences import MODEL, UNIT, Bytes, entry, park, pin, symbols, titles


@pytest.fixture
def files(tmp_path):
    def listing(cache, pattern="*"):
        cache.flush()
        return sorted((tmp_path / "cache").glob(pattern))

    return listing


def test_a_growing_chat_writes_only_its_new_part(open_cache, files):
    cache = open_cache()
    park(cache, "abc")
    written = {path: path.stat().st_ino for path in files(cache, "*.span")}
    list(cache.save(entry("abcdefghijklm"), Bytes()))
    assert len(files(cache, "*.span")) == 13
    assert {path: path.stat().st_ino for path in written} == written
    assert titles(cache.disk) == ["abcdefghijklm"]


def test_the_figure_is_the_size_of_the_files(open_cache, files):
    cache = open_cache()
    park(cache, "abc", "abd")
    size = sum(path.stat().st_size for path in files(cache, "*.span"))
    assert cache.report().disk_bytes == size == open_cache().report().disk_bytes


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_the_user_can_read_it(open_cache, files, tmp_path):
    cache = open_cache()
    park(cache, "a")
    assert {stat.S_IMODE(path.stat().st_mode) for path in files(cache)} == {0o600}
    assert stat.S_IMODE((tmp_path / "cache").stat().st_mode) == 0o700


def test_what_leaves_ram_stays_on_disk_in_the_same_order(open_cache):
    cache = open_cache(slots=1, disk_mib=5)
    pin(cache, "P")
    park(cache, "Pa", "x", "y")
    assert (titles(cache.ram), titles(cache.disk)) == (["P", "y"], ["P", "Pa", "x", "y"])
    cache = open_cache(slots=1, disk_mib=5)
    park(cache, "z")
    assert (titles(cache.disk), cache.report().counts.disk_evictions) == (["P", "Pa", "y", "z"], 1)


def test_the_pins_of_another_model_go_last(open_cache):
    cache = open_cache(disk_mib=4)
    cache.pin(entry("PQ", pinned=True, identity=Identity("another")), Bytes())
    park(cache, "a", "b")
    assert titles(cache.disk) == ["PQ", "b"]
    park(cache, "cd")
    assert titles(cache.disk) == ["cd"]


@pytest.mark.parametrize("settings", [{"min_tokens": 100}, {"slots": 0}, {"disk_mib": 0}])
def test_nothing_unwanted_reaches_the_disk(open_cache, files, settings):
    cache = open_cache(**settings)
    list(cache.save(entry("ab"), Bytes()))
    park(cache, "ab")
    assert files(cache) == []


def test_a_chat_too_large_for_ram_is_kept_on_disk(open_cache):
    cache = open_cache(ram_mib=1)
    park(cache, "abc")
    assert cache.report().notes[0].text.endswith("kept on disk")
    assert cache.match_prefix(MODEL, symbols("abc"), by_checkpoint=False).usable_tokens == 3 * UNIT


def test_a_run_with_the_tier_off_keeps_the_files_and_the_slider_deletes_them(open_cache, files):
    park(open_cache(), "ab")
    assert open_cache(disk_mib=0).match_prefix(MODEL, symbols("ab"), by_checkpoint=False).usable_tokens == 0
    cache = open_cache()
    assert titles(cache.disk) == ["ab"]
    cache.configure(replace(cache.settings, disk_mib=0))
    assert files(cache) == []


def test_deleting_removes_the_files_that_only_it_held(open_cache, files):
    cache = open_cache()
    park(cache, "abc", "abd")
    cache.forget({"abc"})
    assert (len(files(cache, "*.span")), titles(open_cache().disk)) == (3, ["abd"])
    cache = open_cache()
    cache.forget({"a"})
    assert files(cache) == []


@pytest.mark.parametrize("has_index", [False, True])
def test_leftovers_and_the_old_format_are_deleted_and_other_files_are_not(
    open_cache, files, tmp_path, has_index
):
    cache = open_cache()
    park(cache, "ab")
    spans = [path.name for path in files(cache, "*.span")]
    cache.close()
    if not has_index:
        (tmp_path / "cache" / "index.db").unlink()
    unlisted = [spans[0].replace("span", "checkpoint"), *(f"{0:032}.{end}" for end in ("span", "holding"))]
    for name in (*unlisted, f"{spans[0]}.x1.part", "notes.span"):
        (tmp_path / "cache" / name).write_text("x")
    names = {path.name for path in files(open_cache()) if not path.name.startswith("index.db")}
    assert names == {"notes.span", *(spans if has_index else ())}


def test_only_a_start_after_a_kill_lists_the_folder(open_cache, files, tmp_path, monkeypatch):
    cache = open_cache()
    park(cache, "ab")
    cache.flush()
    shutil.copytree(tmp_path / "cache", tmp_path / "killed")
    listed = []
    monkeypatch.setattr("cache.files.names_in", lambda folder: listed.append(folder.name) or [])
    open_cache().flush()
    with closing(Cache(cache.settings, tmp_path / "killed")) as survivor:
        assert titles(survivor.disk) == ["ab"]
    assert listed == ["killed"]


def change_rows(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return change


INDEX_DAMAGE = {
    "foreign": lambda path: path.write_text("Not a database, but long enough to be taken for one." * 9),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:4200]),
    "empty": lambda path: path.write_bytes(b""),
    "altered": change_rows("update rows set content = x'00' where states"),
    "without spans": change_rows("delete from rows where states"),
    "without entries": change_rows("delete from rows where name like 'entry %'"),
    "another schema": change_rows("alter table rows rename column checksum to other"),
}


@pytest.mark.parametrize("damage", INDEX_DAMAGE)
def test_a_damaged_index_is_a_miss_and_the_tier_starts_afresh(open_cache, files, tmp_path, damage):
    cache = open_cache()
    park(cache, "abc", "xy")
    cache.close()
    INDEX_DAMAGE[damage](tmp_path / "cache" / "index.db")
    cache = open_cache()
    cache.report()
    assert cache.match_prefix(MODEL, symbols("abc"), by_checkpoint=False).usable_tokens == 0
    park(cache, "abd")
    cache = open_cache()
    assert (titles(cache.disk), len(files(cache, "*.span"))) == (["abd"], 3)


def test_a_deleted_conversation_leaves_nothing_in_the_index(open_cache, files):
    cache = open_cache()
    park(cache, "abc", "xyz")
    secret = symbols("z").tobytes()
    assert any(secret in path.read_bytes() for path in files(cache, "index.db*"))
    cache.forget({"xyz"})
    assert not any(secret in path.read_bytes() for path in files(cache, "index.db*"))


def test_the_last_four_gibibytes_are_spared(open_cache, files, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=4 * 2**30 + MIB)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    cache = open_cache()
    assert park(cache, "abc") is None
    assert files(cache) == []
    assert "nearly full" in cache.report().disk_problem


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_write_is_a_notice(open_cache, files, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    cache = open_cache()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", refuse)
        park(cache, "ab")
        assert files(cache, "*.span*") == []
    assert os.strerror(code) in cache.report().disk_problem
    assert (titles(cache.ram), titles(cache.disk)) == (["ab"], [])
    park(cache, "abc")
    assert (len(files(cache, "*.span")), cache.report().disk_problem) == (3, "")
