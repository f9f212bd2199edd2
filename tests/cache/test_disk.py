import errno
import os
import shutil
import stat
from dataclasses import replace

import pytest

from cache.settings import MIB
from cache.spans import Identity
from tests.cache.sequences import MODEL, UNIT, Bytes, holding, park, pin, symbols, titles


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
    list(cache.save(holding("abcdefghijklm"), Bytes()))
    assert len(files(cache, "*.span")) == 13
    assert {path: path.stat().st_ino for path in written} == written
    assert len(files(cache, "*.holding")) == 1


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
    cache.pin(holding("PQ", pinned=True, identity=Identity("another")), Bytes())
    park(cache, "a", "b")
    assert titles(cache.disk) == ["PQ", "b"]
    park(cache, "cd")
    assert titles(cache.disk) == ["cd"]


@pytest.mark.parametrize("settings", [{"min_tokens": 100}, {"slots": 0}, {"disk_mib": 0}])
def test_nothing_unwanted_reaches_the_disk(open_cache, files, settings):
    cache = open_cache(**settings)
    list(cache.save(holding("ab"), Bytes()))
    park(cache, "ab")
    assert files(cache) == []


def test_a_chat_too_large_for_ram_is_kept_on_disk(open_cache):
    cache = open_cache(ram_mib=1)
    park(cache, "abc")
    assert cache.report().notes[0].endswith("kept on disk")
    assert cache.route(MODEL, symbols("abc"), by_checkpoint=False).end == 3 * UNIT


def test_a_run_with_the_tier_off_keeps_the_files_and_the_slider_deletes_them(open_cache, files):
    park(open_cache(), "ab")
    assert open_cache(disk_mib=0).route(MODEL, symbols("ab"), by_checkpoint=False).end == 0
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


def test_leftovers_are_deleted_and_other_files_are_not(open_cache, files, tmp_path):
    cache = open_cache()
    park(cache, "ab")
    files(cache, "*.holding")[0].write_bytes(b'{"title": "cut sho')
    for name in ("0" * 32 + ".span.x1.part", "notes.span"):
        (tmp_path / "cache" / name).write_text("x")
    assert [path.name for path in files(open_cache())] == ["notes.span"]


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
        assert files(cache) == []
    assert os.strerror(code) in cache.report().disk_problem
    assert (titles(cache.ram), titles(cache.disk)) == (["ab"], [])
    park(cache, "abc")
    assert (len(files(cache, "*.span")), cache.report().disk_problem) == (3, "")
