"""The work of a request, a keystroke and a start does not depend on how much the cache holds."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from cache.index import IndexFile
from cache.journal import Journal
from cache.report import Place, Skip, SkipReason
from cache.settings import MIB
from cache.spans import Entry, Mark
from cache.stored_table import StoredTable
from cache.table import Changes
from tests.cache.sequences import MODEL, Bytes, Crumbs, entry, numbered, symbols_in
from tests.work import bytes_kept_by, calls_in

FEW, MANY = 140, 560
CHECKPOINTS = dict.fromkeys((20, 40, 60), np.zeros(512, np.uint8))


def request(cache, chat, source):
    cache.touch(chat)
    cache.match_prefix(MODEL, symbols_in(chat), bool(source.checkpoints))
    cache.identities_with_message("system")
    list(cache.save(chat, source))
    cache.park(chat, source)
    cache.report()


@pytest.mark.parametrize("disk", ["roomy", "full", "full, behind a pin"])
@pytest.mark.parametrize("checkpoints", [{}, CHECKPOINTS], ids=["spans", "checkpoints"])
def test_the_work_is_the_same_with_four_times_as_many(open_cache, monkeypatch, disk, checkpoints):
    source = Crumbs(checkpoints)

    def measure(numbers):
        cache = open_cache(slots=8)
        if "pin" in disk:
            cache.pin(Entry.of(MODEL, "Pin", np.full(20, 7), [Mark("pin", 20)], pinned=True), source)
        for number in numbers:
            cache.park(numbered(number), source)
        cache.flush()
        opened = []
        work = {"start": calls_in(lambda: opened.append(open_cache(slots=8)) or opened[0].report())}
        cache, old = opened[0], numbered(numbers[50])
        with monkeypatch.context() as patch:
            if "full" in disk:
                usage = shutil.disk_usage(".")._replace(free=4 * 2**30)
                patch.setattr(shutil, "disk_usage", lambda path: usage)
            work["keystroke"] = calls_in(
                lambda: (cache.match_prefix(MODEL, symbols_in(old), False), cache.report())
            )
            assert cache.match_prefix(MODEL, symbols_in(old), bool(checkpoints)).usable_tokens == 60
            work["revisit"] = calls_in(lambda: request(cache, old, source))
            work["new"] = calls_in(lambda: request(cache, numbered(numbers[-1] + 5000), source))
            assert (cache.report().counts.disk_evictions > 0) == ("full" in disk)
            work["delete"] = calls_in(lambda: cache.forget({f"question {numbers[60]}"}))
            if "full" in disk:
                work["too large"] = calls_in(lambda: cache.park(entry("abc"), Bytes()))
        return work

    few, many = measure(range(FEW)), measure(range(FEW, MANY))
    assert {name: (few[name], many[name]) for name in few if many[name] > 1.3 * few[name]} == {}


def test_every_chat_has_its_place_though_the_report_lists_the_latest(open_cache):
    cache = open_cache(slots=8)
    other = replace(MODEL, model="another")
    for number in range(FEW):
        cache.park(numbered(number), Crumbs())
    cache.park(numbered(FEW, other), Crumbs())
    cache = open_cache(slots=8)
    cache.park(numbered(5), Crumbs())
    report = cache.report()
    places = [report.place_of(f"reply {number}") for number in (0, 5, FEW - 1, FEW, FEW + 1)]
    assert places == [Place.DISK, Place.RAM, Place.DISK, Place.COLD, Place.COLD]
    assert (report.held[-1].id, len(report.held) + report.unlisted) == ("reply 5", FEW + 1)
    assert len(report.held) < FEW / 2


def test_the_journal_remembers_only_the_latest_eviction_reasons():
    journal, skip = Journal(), Skip(SkipReason.CACHE_OFF, "")

    def skip_many():
        for number in range(500):
            marks = tuple(Mark(f"{number:032}-{index}", index) for index in range(100))
            journal.skipped(Entry(MODEL, "Chat", marks, ()), skip, on_disk=False)

    assert bytes_kept_by(skip_many) < 4 * MIB
    assert journal.eviction_reasons({f"{499:032}-0"})


def test_written_changes_leave_memory_though_the_writer_is_always_one_behind(tmp_path):
    index = IndexFile(tmp_path)
    table = StoredTable(index)

    def change_many():
        behind = table.prepare_write()
        for number in range(100):
            table.apply(Changes(members={("set", number.to_bytes() * 20_000): True}))
            behind()
            behind = table.prepare_write()

    assert bytes_kept_by(change_many) < MIB / 2
    assert len(table.scan("set", b"", 200)) == 100
    index.close(seal=False)
