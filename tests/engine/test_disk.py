"""The disk tier, seen through the real engine."""

import shutil

import numpy as np
import pytest

from engine.chat import ModelOptions
from engine.commands import ClearDisk, Forget, Pin, Unload
from tests.models import prose, write_model
from tests.rig import ROUNDING, Rig, chat


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-9] ^= 0xFF
    path.write_bytes(content)


DAMAGE = {
    "altered": flip_a_byte,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "empty": lambda path: path.write_bytes(b""),
    "outdated": lambda path: path.write_bytes(b"BRLNKV00" + path.read_bytes()[8:]),
    "foreign": lambda path: shutil.copy(path.parent.parent / "foreign", path),
    "missing": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["body", "checkpoint"])
@pytest.mark.parametrize("running", [False, True])
def test_a_damaged_file_is_a_miss(rig, damage, part, running):
    engine, live = rig("hybrid"), rig("hybrid")
    expected = live.say(live.say(chat(), prose(600, 0)).chat, "a river")
    conversation = engine.say(chat(), prose(600, 0)).chat
    path = engine.live.entry().path
    engine.close()
    shutil.copy(engine.folder / path[0].body, engine.folder.parent / "foreign")
    if running:
        engine.start()
    for span in path[1:]:
        if (file := engine.folder / getattr(span, part)).exists():
            DAMAGE[damage](file)
    if not running:
        engine.start()
    answer = engine.say(conversation, "a river")
    assert answer.evaluated > 600
    np.testing.assert_allclose(answer.logits[0], expected.logits[0], atol=ROUNDING)
    engine.restart()
    assert engine.say(answer.chat, "a").evaluated < 32


def test_a_crash_loses_no_finished_turn(rig, family):
    engine = rig(family)
    conversation = engine.say(chat(), prose(2000, 0)).chat
    engine.engine.cache.flush()
    successor = Rig(engine.path, engine.folder)
    assert successor.say(conversation, "a").evaluated < 32
    successor.close()


def test_a_model_replaced_under_the_same_name_is_a_miss(rig, tmp_path):
    engine = rig(write_model(tmp_path / "model.gguf", "attention"))
    conversation = engine.say(chat(), prose(300, 0)).chat
    engine.close()
    write_model(tmp_path / "model.gguf", "attention", seed=1)
    engine.start()
    stats = engine.say(conversation, "a").stats
    assert (stats.reused_tokens, stats.miss) == (0, "other_model")


def test_another_kv_type_is_a_miss_and_another_context_size_is_not(rig):
    engine = rig()
    conversation = engine.say(chat(), prose(300, 0)).chat
    engine.load(engine.path, kv_type="q8_0")
    assert engine.say(conversation, "a").stats.reused_tokens == 0
    engine.load(engine.path, kv_type="f16", context=2048)
    assert engine.say(conversation, "a").evaluated < 32


def test_deleting_a_conversation_deletes_what_only_it_held(rig, family):
    engine = rig(family)
    kept = engine.say(chat(prose(500, "shared")), prose(300, "kept")).chat
    engine.say(chat(), "a")
    engine.engine.cache.flush()
    deleted = engine.say(engine.say(chat(prose(500, "shared")), prose(300, "secret")).chat, "a").chat
    engine.engine.cache.flush()
    held = {span.name for span in engine.live.entry().path if span.start > 510}
    assert held <= {file.stem for file in engine.folder.iterdir()}
    engine.do(Forget(frozenset(turn.id for turn in deleted.messages)))
    assert len(engine.live) == 0
    engine.restart()
    assert held.isdisjoint(file.stem for file in engine.folder.iterdir())
    assert engine.say(kept, "a").evaluated < 32


def test_deleting_the_last_turn_keeps_the_rest_warm(rig, family):
    engine = rig(family)
    first = engine.say(chat(), prose(800, 0)).chat
    second = engine.say(first, prose(300, 1)).chat
    engine.do(Forget(frozenset(turn.id for turn in second.messages[2:])))
    engine.restart()
    assert engine.say(first, "a").evaluated < 32
    assert engine.say(second, "a").evaluated > 300


def test_clear_empties_the_folder(rig):
    engine = rig()
    engine.say(chat(), prose(300, 0))
    assert engine.report.disk_bytes > 0
    engine.do(ClearDisk())
    engine.engine.cache.flush()
    assert (engine.report.disk_bytes, list(engine.folder.iterdir())) == (0, [])


def test_chat_goes_on_where_nothing_can_be_written(tiny, tmp_path):
    (tmp_path / "file").write_text("not a folder")
    engine = Rig(tiny(), tmp_path / "file" / "cache", ModelOptions(context=2048))
    conversation = engine.say(chat(), prose(300, 0)).chat
    engine.say(chat(), "a")
    engine.engine.cache.flush()
    assert "could not be saved" in engine.engine.cache.report().disk_problem
    assert engine.say(conversation, "a").evaluated < 32
    engine.close()


def test_no_file_holds_a_title_and_the_notes_still_name_it(rig):
    engine = rig()
    engine.pin(chat(prose(100, 0), title="Zebra crossing"))
    conversation = engine.say(chat(title="Zebra finch"), prose(300, 1)).chat
    engine.engine.cache.flush()
    assert [file.name for file in engine.folder.iterdir() if b"Zebra" in file.read_bytes()] == []
    engine.restart()
    engine.say(conversation, "a")
    assert {held.title for held in engine.report.held} == {"Zebra crossing", "Zebra finch"}
    assert engine.report.notes[0].text.startswith("Restored 'Zebra finch'")


@pytest.mark.parametrize("moment", ["loaded", "unloaded", "after a restart", "too long to hold"])
def test_text_edited_out_of_a_pin_leaves_the_state_of_every_model(rig, tiny, moment):
    engine, kept = rig(), prose(600, "kept")
    pin = engine.pin(chat(f"{kept} {prose(600, 'secret')}"))
    engine.load(tiny("hybrid"))
    engine.load(tiny())
    cache = engine.engine.cache
    secret = {
        span.name: span for held in cache.disk.ledger.pins for span in held.path if span.end > 620
    }.values()
    assert len(secret) == 6
    if moment == "after a restart":
        engine.pins.clear()
        engine.restart()
    if moment == "unloaded":
        engine.do(Unload())
    before = engine.model and engine.model.context.evaluated_tokens
    engine.do(Pin(pin.id, chat(f"{kept} {prose(9000 if 'long' in moment else 20, 'public')}")))
    cache = engine.engine.cache
    cache.flush()
    assert not any(span.body in cache.ram for span in secret)
    for file in engine.folder.iterdir():
        assert not any(
            span.name == file.stem or span.symbols.tobytes() in file.read_bytes() for span in secret
        )
    if moment == "loaded":
        assert engine.model.context.evaluated_tokens - before < 256
        assert [(held.id, held.place) for held in engine.report.held] == [(pin.id, "in RAM")]


def test_a_renamed_pin_keeps_its_state_under_every_model(rig, tiny):
    engine = rig()
    pin = engine.pin(chat(prose(600, 0)))
    engine.load(tiny("hybrid"))
    before = engine.report.disk_bytes
    engine.do(Pin(pin.id, chat(prose(600, 0), title="Renamed")))
    assert engine.report.disk_bytes == before
