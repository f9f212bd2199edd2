from dataclasses import replace

import pytest

from engine.prompt.template import CHATML
from tests.models import prose
from tests.rig import chat, extend, turn, upto

pytestmark = pytest.mark.parametrize("sequences", [1])  # so that each return to a chat is a restore


def two_turns(engine):
    return engine.say(engine.say(chat(), prose(300, 0)).chat, prose(300, 1)).chat


def test_a_long_new_message_is_no_miss(rig):
    engine = rig()
    assert engine.say(two_turns(engine), prose(500, 2)).stats.miss is None


def test_skipped(rig):
    engine = rig(min_tokens=1000)
    conversation = two_turns(engine)
    engine.say(chat(), "a")
    assert engine.say(conversation, "a").stats.miss == "skipped"


def test_edited_at_this_message(rig, family):
    engine = rig(family)
    edited = extend(upto(two_turns(engine), 3), turn("assistant", prose(200, 5), edited=True))
    stats = engine.say(edited, "a").stats
    assert (stats.miss, stats.miss_turn) == ("edited", 3)


def test_another_model_with_the_disk_off(rig, tiny):
    engine = rig(disk_mib=0)
    conversation = two_turns(engine)
    engine.load(tiny(seed=1))
    assert engine.say(conversation, "a").stats.miss == "other_model"


def test_a_setting_that_changes_the_prompt(rig):
    engine = rig()
    engine.load(engine.path, template="{{ enable_thinking }}" + CHATML)
    assert engine.say(replace(two_turns(engine), thinking=False), "a").stats.miss == "rewritten"


def test_a_thinned_checkpoint(rig):
    engine = rig("hybrid", ram_mib=2, disk_mib=0)
    conversation = two_turns(engine)
    engine.say(chat(), prose(2600, 2))
    engine.say(conversation, "a")
    assert engine.say(upto(conversation, 2), "a").stats.miss == "no_checkpoint"


def test_a_damaged_file(rig):
    engine = rig()
    conversation = two_turns(engine)
    engine.restart()
    for file in engine.folder.glob("*.span"):
        file.write_bytes(b"")
    assert engine.say(conversation, "a").stats.miss == "damaged"


def test_never_read(rig):
    assert rig().say(chat(prose(300, 0)), "a").stats.miss == "cold"
