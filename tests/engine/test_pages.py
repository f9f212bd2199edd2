"""RAM is made ready for a park while an endpoint's reply is written."""

import threading

import numpy as np
import pytest

from engine.commands import Priority
from engine.native import pages
from tests.models import prose
from tests.rig import chat


@pytest.fixture
def allocated(monkeypatch):
    """The bytes asked of the system since the last call: by the engine's thread, and ahead of it."""
    allocate, sizes = pages._allocate, {True: [], False: []}

    def watched(size):
        sizes[threading.current_thread() is threading.main_thread()].append(size)
        return allocate(size)

    def since():
        pages._background.submit(int).result()
        totals = sum(sizes[True]), sum(sizes[False])
        for each in sizes.values():
            each.clear()
        return totals

    monkeypatch.setattr(pages, "_allocate", watched)
    return since


def request(engine, conversation, text):
    return engine.say(conversation, text, idle=False, priority=Priority.PROGRAM)


def test_a_park_between_two_requests_finds_its_ram_ready(rig, allocated):
    engine, live = rig(disk_mib=0), rig(ram_mib=0)
    long = request(engine, chat(), prose(2000, "long")).chat
    _, ahead = allocated()
    request(engine, chat(), "A side request")
    waited_for, _ = allocated()
    assert 0.98 < ahead / engine.report.ram_bytes < 1.02
    assert waited_for < ahead / 50
    expected = request(live, request(live, chat(), prose(2000, "long")).chat, "More")
    np.testing.assert_array_equal(request(engine, long, "More").logits, expected.logits)


def test_going_on_readies_only_what_is_new(rig, allocated):
    engine = rig(disk_mib=0)
    long = request(engine, chat(), prose(2000, "long")).chat
    _, first = allocated()
    request(engine, long, prose(200, "more"))
    assert 0 < allocated()[1] < first / 5


@pytest.mark.parametrize(
    "settings", [{"ram_mib": 0}, {"ram_mib": 3}, {"min_tokens": 5000}, {"min_free_mib": 2**30}]
)
def test_none_is_taken_that_the_settings_do_not_leave(rig, allocated, settings):
    request(rig(**settings), chat(), prose(2000, "long"))
    assert allocated()[1] == 0
