import numpy as np
import pytest

from cache.report import SkipReason
from cache.settings import MIB, CacheSettings
from cache.spans import Entry, Identity, Mark
from cache.symbols import image_symbols, positions_in, symbols_of
from tests.cache.sequences import MODEL, UNIT, Bytes, entry, park, pin, symbols, titles, with_checkpoints


@pytest.mark.parametrize(("minimum", "parks"), [(UNIT, True), (UNIT + 1, False), (0, True), (-5, True)])
def test_the_minimum_is_inclusive(open_cache, minimum, parks):
    assert (park(open_cache(min_tokens=minimum), "a") is None) == parks


def test_the_defaults_follow_the_machines_ram(monkeypatch):
    monkeypatch.setattr("cache.settings.total_ram_mib", lambda: 8192)
    assert CacheSettings() == CacheSettings(2457, 64, 0, 2048, 16384)
    monkeypatch.setattr("cache.settings.total_ram_mib", lambda: 65536)
    assert CacheSettings() == CacheSettings(8192, 64, 0, 2560, 16384)


@pytest.mark.parametrize(
    ("settings", "reason", "words"),
    [
        ({"ram_mib": 0}, SkipReason.CACHE_OFF, "the cache is off (0 MiB, 64 slots)"),
        ({"slots": 0}, SkipReason.CACHE_OFF, "the cache is off (9 MiB, 0 slots)"),
        ({"min_tokens": 12288}, SkipReason.BELOW_MINIMUM, "48 tokens, below the 12,288 minimum"),
        ({"ram_mib": 2}, SkipReason.OVER_BUDGET, "3.0 MiB, larger than the 2.0 MiB budget"),
        ({"ram_mib": 4}, SkipReason.ONLY_PINS, "3.0 MiB, and pins hold 2.0 MiB of the 4.0 MiB budget"),
        ({"min_free_mib": 98}, SkipReason.RAM_FLOOR, "3.0 MiB more, with 100 MiB free and a floor of 98 MiB"),
    ],
)
def test_each_skip_is_counted_under_its_name_with_its_numbers(open_cache, settings, reason, words):
    cache = open_cache(100 * MIB, **{"ram_mib": 9, "disk_mib": 0} | settings)
    pin(cache, "PQ")
    park(cache, "abc")
    assert cache.report().counts.skipped_parks == {reason: 1}
    assert cache.report().notes[0].text == f"Skipped parking 'abc': {words}"


def test_conversations_outside_pins_go_first(open_cache):
    cache = open_cache(slots=3)
    pin(cache, "P")
    park(cache, "Pa", "x", "Pb", "y")
    assert titles(cache.ram) == ["P", "Pa", "Pb", "y"]
    park(cache, "Pc", "Pd")
    assert titles(cache.ram) == ["P", "Pb", "Pc", "Pd"]
    assert (cache.report().counts.evictions, cache.report().ram_bytes) == (3, 4 * MIB)


def test_continuing_a_conversation_keeps_its_slot(open_cache):
    cache = open_cache(slots=2)
    park(cache, "a", "x", "ab", "abc")
    assert (titles(cache.ram), cache.report().counts.evictions) == (["x", "abc"], 0)


def test_a_pin_is_held_whatever_its_length_and_takes_no_slot(open_cache):
    cache = open_cache(slots=1, min_tokens=1000)
    assert pin(cache, "P") is None
    assert pin(cache, "Q") is None
    assert (titles(cache.ram), cache.report().slots) == (["P", "Q"], 0)


def test_pins_wait_on_disk_and_come_back(open_cache):
    cache = open_cache(ram_mib=4)
    pin(cache, "PQR")
    cache.configure(CacheSettings(ram_mib=2, min_free_mib=0))
    assert cache.recall(entry("PQR", pinned=True))
    assert [(held.place, held.pinned) for held in cache.report().held] == [("on disk", True)]
    cache.configure(CacheSettings(ram_mib=3, min_free_mib=0))
    assert cache.recall(entry("PQR", pinned=True))
    assert [(held.place, held.bytes) for held in cache.report().held] == [("in RAM", 3 * MIB)]


def test_checkpoints_are_thinned_before_a_conversation_is_evicted(open_cache):
    cache = open_cache(ram_mib=22, disk_mib=0)
    cache.pin(entry("P", pinned=True), with_checkpoints(1))
    cache.park(entry("Pabcdefg"), with_checkpoints(8))
    cache.park(entry("Pabcx"), with_checkpoints(5))
    park(cache, "ABCDEFGH")
    path = entry("Pabcdefg").path
    assert [span.end // UNIT for span in path if span.checkpoint in cache.ram] == [1, 4, 7, 8]
    assert (cache.report().counts.thinned_checkpoints, cache.report().counts.evictions) == (4, 0)


def test_another_image_or_steering_is_another_prefix(open_cache):
    def sequence(image, at=40):
        return np.concatenate([symbols_of([7] * at), image_symbols(image, 300, 20), symbols_of([7] * 60)])

    def reusable(symbols, identity=MODEL):
        return cache.match_prefix(identity, symbols, by_checkpoint=False).usable_tokens

    cache, cat = open_cache(), Entry.of(MODEL, "Cat", sequence(b"cat"), [Mark("cat", 400)])
    cache.park(cat, Bytes())
    assert [span.end for span in cat.path] == [40, 340, 400]
    assert (reusable(sequence(b"cat")), positions_in(sequence(b"cat"))) == (400, 120)
    assert (
        reusable(sequence(b"dog")) == reusable(sequence(b"cat", 41)) == reusable(sequence(b"cat")[:200]) == 40
    )
    assert reusable(sequence(b"cat"), Identity("model", "pirate x0.5")) == 0


def test_deleting_a_tail_keeps_what_leads_up_to_it(open_cache):
    cache = open_cache()
    park(cache, "abcd", "abx")
    cache.forget({"abcd"})
    assert cache.match_prefix(MODEL, symbols("abcd"), by_checkpoint=False).usable_tokens == 3 * UNIT
    cache.forget({"abc"})
    assert (titles(cache.ram), cache.report().ram_bytes) == (["abx"], 3 * MIB)


def test_a_conversation_replaces_all_its_earlier_states(open_cache):
    cache = open_cache()
    park(cache, "ab", "a", "ab", "abc")
    assert (titles(cache.ram), titles(cache.disk), cache.report().ram_bytes) == (["abc"], ["abc"], 3 * MIB)
    cache.forget({"a"})
    assert (cache.report().held, cache.report().ram_bytes) == ((), 0)
