"""Random operations, against the policy written out the slow and obvious way."""

import tempfile
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from cache.cache import Cache
from cache.report import SkipReason
from cache.settings import MIB, CacheSettings
from tests.cache.sequences import MODEL, UNIT, entry, park, pin, symbols

texts = st.text("abc", min_size=1, max_size=5)


def mebibytes(*groups):
    return len({prefix for group in groups for text in group for prefix in accumulate(text)})


class Policy(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.settings = CacheSettings(ram_mib=8, slots=3, min_free_mib=0, disk_mib=0)
        self.cache = Cache(self.settings, Path(self.folder.name))
        self.chats, self.pins, self.evictions = [], [], 0

    def teardown(self):
        self.cache.close()
        self.folder.cleanup()

    def survivors(self, chats, pins, newcomer=()):
        chats = list(chats)
        while chats and (
            len(chats) + len(newcomer) > self.settings.slots
            or mebibytes(chats, pins, newcomer) > self.settings.ram_mib
        ):
            chats.remove(min(chats, key=lambda chat: chat.startswith(tuple(pins))))
            self.evictions += 1
        return [*chats, *newcomer]

    @rule(text=texts)
    def park(self, text):
        reason = None
        if not self.settings.ram_mib or not self.settings.slots:
            reason = SkipReason.CACHE_OFF
        elif len(text) * UNIT < self.settings.min_tokens:
            reason = SkipReason.BELOW_MINIMUM
        elif len(text) > self.settings.ram_mib:
            reason = SkipReason.OVER_BUDGET
        elif mebibytes(self.pins, [text]) > self.settings.ram_mib:
            reason = SkipReason.ONLY_PINS
        else:
            self.chats = self.survivors([c for c in self.chats if not text.startswith(c)], self.pins, [text])
        before = self.cache.ram.changes
        skip = park(self.cache, text)
        assert (skip and skip.reason) == reason
        assert not skip or self.cache.ram.changes == before

    @rule(text=texts)
    def pin(self, text):
        fits = mebibytes(self.pins, [text]) <= self.settings.ram_mib
        if fits:
            self.pins = [*(other for other in self.pins if other != text), text]
            self.chats = self.survivors(self.chats, self.pins)
        assert (pin(self.cache, text) is None) == fits

    @rule(text=texts)
    def resume(self, text):
        self.chats.sort(key=text.startswith)
        self.cache.touch(entry(text))
        held = {prefix for other in self.chats + self.pins for prefix in accumulate(other)}
        reusable = sum(prefix in held for prefix in accumulate(text))
        assert (
            self.cache.match_prefix(MODEL, symbols(text), by_checkpoint=False).usable_tokens
            == reusable * UNIT
        )

    @rule()
    def release(self):
        if self.pins:
            self.cache.forget({f"pin {self.pins.pop(0)}"})

    @rule(ram_mib=st.integers(0, 12), slots=st.integers(0, 4), minimum=st.sampled_from([0, 0, 2 * UNIT]))
    def configure(self, ram_mib, slots, minimum):
        self.settings = replace(self.settings, ram_mib=ram_mib, slots=slots, min_tokens=minimum)
        self.cache.configure(self.settings)
        self.chats = self.survivors(self.chats, self.pins)
        while mebibytes(self.pins) > ram_mib:
            self.pins.pop(0)
            self.evictions += 1

    @invariant()
    def holds_the_same_within_the_budgets(self):
        report, ledger = self.cache.report(), self.cache.ram.ledger
        assert [held.title for held in ledger.conversations] == self.chats
        assert [held.title for held in ledger.pins] == self.pins
        assert report.counts.evictions == self.evictions
        stored = sum(map(len, self.cache.ram.shelf._states.values()))
        assert stored == report.ram_bytes == mebibytes(self.chats, self.pins) * MIB
        assert stored <= self.settings.ram_mib * MIB
        assert report.slots <= self.settings.slots


TestPolicy = Policy.TestCase
TestPolicy.settings = settings(max_examples=100, stateful_step_count=40)
