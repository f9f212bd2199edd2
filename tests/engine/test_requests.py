"""What happens to a request when something else comes between: a command, an error or the end."""

import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import (
    ClearDisk,
    Configure,
    Estimate,
    Forget,
    Generate,
    Load,
    Pin,
    Plan,
    Priority,
    Quit,
    Unload,
)
from engine.errors import FailureKind
from engine.events import Delta, Failed, Progress
from engine.prompt.template import CHATML
from tests.models import prose
from tests.oracle import assert_as_if_alone
from tests.rig import chat, extend, turn

QUESTION = extend(chat(), turn("user", prose(300, 0)))
LONG = Sampling(temperature=0, max_tokens=60)


def cancelled(id):
    return Failed(id, "", FailureKind.CANCELLED)


def slip(*_):
    raise KeyError("a slip")


def text_of(engine, id):
    return "".join(event.answer for event in engine.events if isinstance(event, Delta) and event.id == id)


def labels(engine, id):
    return [event.label for event in engine.events if isinstance(event, Progress) and event.id == id]


def cache_files(engine):
    return list(engine.folder.glob("*.span")) + list(engine.folder.glob("*.holding"))


@pytest.mark.parametrize(
    ("broken", "command"),
    [
        ("engine.jobs.ahead.ReadAhead.__init__", Estimate("", chat(), turn("user", "a"))),
        ("engine.jobs.pins.Pins.add", Pin("pin", chat("a"))),
        ("engine.loading.previews.PlanPreviews.submit", Plan("", "", ModelOptions())),
        ("cache.tier.Tier.clear", ClearDisk()),
        ("cache.cache.Cache.forget", Forget(frozenset({"other"}))),
        ("cache.cache.Cache.configure", Configure(None)),
    ],
)
def test_an_error_in_a_side_command_never_bends_a_reply(rig, monkeypatch, broken, command):
    expected = rig().reply(QUESTION, sampling=LONG).text
    engine = rig()
    engine.begin(Generate("reply", QUESTION, LONG, speculates=False))
    with monkeypatch.context() as patch:
        patch.setattr(broken, slip)
        engine.do(command)
    (end,) = engine.ends("reply")
    assert (text_of(engine, "reply"), end.stats.ending) == (expected, "max_tokens")
    assert "a slip" in engine.failures[-1].message
    assert engine.reply(QUESTION, sampling=LONG).text == expected


@pytest.mark.parametrize(
    "broken", ["engine.native.context.Context.decode", "engine.output.stream.ReplyStream.feed"]
)
def test_an_error_fails_the_reply_that_it_met_and_no_paused_one(rig, family, monkeypatch, broken):
    engine = rig(family, sequences=1)
    program = Generate("program", QUESTION, LONG, priority=Priority.PROGRAM)
    engine.begin(program)
    engine.begin(Generate("window", extend(chat(), turn("user", "a")), LONG))
    with monkeypatch.context() as patch:
        patch.setattr(broken, slip)
        engine.engine.step()
    engine.do()
    assert [(failure.id, "a slip" in failure.message) for failure in engine.failures] == [("window", True)]
    assert_as_if_alone(rig(family, ram_mib=0), engine.answer_to(program))


def test_forgetting_an_earlier_message_stops_the_reply_that_rests_on_it(rig):
    engine = rig()
    engine.begin(Generate("reply", QUESTION, LONG))
    engine.do(Forget(frozenset({QUESTION.messages[0].id})))
    assert engine.ends("reply")[0].stats.ending == "stopped"


def test_a_load_says_what_it_waits_for_and_stops_at_once(rig):
    engine, waiting = rig(), Load("window", "other.gguf")
    engine.begin(Generate("program", QUESTION, LONG, priority=Priority.PROGRAM))
    engine.inbox.put(waiting)
    engine.engine.step()
    assert "endpoint" in labels(engine, "window")[-1]
    waiting.stop.set()
    engine.engine.step()
    assert (engine.ends("window"), engine.ends("program")) == ([cancelled("window")], [])
    engine.do()
    assert engine.ends("program")[0].stats.written_tokens == LONG.max_tokens


def test_a_reply_waits_for_the_load_before_it(rig, tiny):
    engine, other = rig(), tiny(seed=1)
    engine.do(
        Generate("first", QUESTION, LONG), Load("other", str(other)), Generate("second", QUESTION, LONG)
    )
    assert [engine.ends(id)[0].stats.model for id in ("first", "second")] == [engine.path.stem, other.stem]
    assert labels(engine, "second")[:2] == ["Waiting for the model", "Starting"]


def test_unload_waits_for_no_reply(rig):
    engine = rig()
    engine.begin(Generate("program", QUESTION, LONG, priority=Priority.PROGRAM))
    evaluated, context = engine.model.context.evaluated_tokens, engine.model.context
    engine.do(
        Generate("next", QUESTION, LONG, priority=Priority.PROGRAM),
        Generate("window", QUESTION, LONG),
        Unload(),
    )
    assert (engine.model, context.evaluated_tokens) == (None, evaluated)
    assert engine.ends("program")[0].stats.ending == "stopped"
    assert [engine.ends(id) for id in ("next", "window")] == [[cancelled("next")], [cancelled("window")]]


def test_nothing_is_begun_after_quit(rig):
    engine = rig()
    engine.do(Quit(), Generate("late", QUESTION, LONG))
    assert engine.ends("late") == [cancelled("late")]


@pytest.mark.parametrize(
    "refused", ["messages | selectattr('role', 'eq', 'assistant') | list", "messages[-1].content == '…'"]
)
def test_a_template_that_refuses_the_idle_form_gets_one_notice(rig, refused):
    template = "{% if " + refused + " %}{{ raise_exception('Not that') }}{% endif %}" + CHATML
    engine = rig(options=ModelOptions(context=4096, template=template))
    for index in range(2):
        engine.say(chat(), prose(50, index))
    pin = engine.pin(chat(prose(300, "pin")))
    draft = turn("user", prose(300, "draft"))
    engine.do(Estimate("typing", chat(), draft, read_ahead=True))
    assert engine.reply(extend(chat(), draft)).evaluated == 0
    assert engine.say(pin.chat, "a").evaluated < 32
    assert ["Not that" in failure.message for failure in engine.failures] == [True]


def test_a_pin_that_meets_an_unexpected_error_is_tried_once(rig, monkeypatch):
    engine = rig()
    monkeypatch.setattr("cache.cache.Cache.pin", slip)
    engine.pin(chat(prose(100, "pin")))
    draft = turn("user", prose(300, "draft"))
    engine.do(Estimate("typing", chat(), draft, read_ahead=True))
    assert ["a slip" in failure.message for failure in engine.failures] == [True]
    assert engine.reply(extend(chat(), draft)).evaluated == 0


@pytest.mark.parametrize("moment", ["idle", "before the save", "in mid-reply", "typing", "another model"])
def test_nothing_is_written_back_after_the_disk_is_cleared(rig, tiny, family, moment):
    engine = rig(family)
    engine.pin(chat(prose(200, "pin")))
    parked = engine.say(chat(), prose(200, 1)).chat
    if moment == "in mid-reply":
        pin = Pin("new", QUESTION, new=True, from_program=True)
        engine.begin(Generate("reply", QUESTION, LONG, pin=pin))
    else:
        engine.reply(QUESTION, idle=moment != "before the save")
    engine.do(ClearDisk())
    if moment == "typing":
        engine.do(Estimate("typing", parked, turn("user", "a river"), read_ahead=True))
    if moment == "another model":
        engine.do(Unload())
        engine.load(tiny(seed=1))
    engine.close()
    assert cache_files(engine) == []


def test_a_pin_that_only_the_disk_held_is_not_written_back(rig):
    engine = rig(ram_mib=1)
    engine.do(Pin("large", chat(prose(4000, 0))))
    engine.engine.cache.flush()
    assert cache_files(engine)
    engine.do(ClearDisk())
    engine.close()
    assert cache_files(engine) == []


def test_a_chat_that_goes_on_after_the_disk_is_cleared_is_saved_again(rig, family):
    engine = rig(family)
    conversation = engine.reply(QUESTION).chat
    engine.do(ClearDisk())
    conversation = engine.say(conversation, "a").chat
    engine.restart()
    assert engine.say(conversation, "a").evaluated < 32


def test_ever_new_pins_of_the_endpoint_stop_at_half_the_budget(rig, family):
    engine = rig(family, ram_mib=1, disk_mib=0)
    for index in range(200):
        opening = chat(prose(100, index))
        pin = Pin(f"pin {index}", opening, new=True, from_program=True)
        engine.do(
            Generate(f"reply {index}", opening, Sampling(max_tokens=1), pin=pin, priority=Priority.PROGRAM)
        )
        if engine.failures:
            break
    engine.configure(slots=0)
    assert 2**18 < engine.report.ram_bytes - engine.model.pool.residents.ram_bytes <= 2**19
    assert "half of the cache's RAM budget" in engine.failures[-1].message


def test_the_endpoints_stored_pins_keep_to_their_share_of_a_smaller_budget(rig):
    engine = rig(ram_mib=64)
    pins = [chat(prose(400, index)) for index in range(8)]
    engine.do(*(Pin(f"pin {index}", each, from_program=True) for index, each in enumerate(pins)))
    assert engine.report.ram_bytes > 2 * 2**20
    engine.configure(ram_mib=2)
    assert 0 < engine.report.ram_bytes <= 2**20
    assert engine.say(pins[-1], "a").evaluated < 32  # from the disk
