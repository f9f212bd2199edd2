"""Checkpoints that are as large a part of the budgets as Gemma 4 12B's: 320 MiB of 8,192 and 16,384."""

from functools import cache

import numpy as np
import pytest

from cache.disk import DiskShelf
from cache.settings import MIB
from engine.chat import ModelOptions
from engine.commands import Estimate, Priority
from engine.scheduling.decoder import ReadRate
from tests.models import prose, write_model
from tests.rig import ROUNDING, chat, extend, turn, upto
from tests.shapes import Shape

NEW, SLACK = 20, 32
SHAPES = {
    "hybrid": Shape(heads=1, full_attention_every=4, state=(1, 6, 128)),
    "window": Shape(layers=6, heads=1, head=32, window=1024, full_attention_every=6),
}
SEQUENCES = {"hybrid": 8, "window": 1}  # a dear sliding window leaves a small card room for no more


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dear")
    return cache(lambda family: write_model(folder / f"{family}.gguf", family, shape=SHAPES[family]))


@pytest.fixture(params=SHAPES)
def dear(request, rig, files):
    def make(context=8192, budget_mib=8192, **settings):
        engine = rig(files(request.param), ModelOptions(context=context, threads=1), SEQUENCES[request.param])
        scale = engine.model.info.checkpoint_bytes / (320 * MIB)
        budgets = {"ram_mib": round(budget_mib * scale), "disk_mib": round(16384 * scale)}
        engine.configure(**budgets | settings)
        return engine

    return make


@pytest.fixture
def written(monkeypatch):
    """The size of each state that goes to disk."""
    sizes, put = [], DiskShelf.put

    def watched(shelf, key, state):
        sizes.append(len(state))
        put(shelf, key, state)

    monkeypatch.setattr(DiskShelf, "put", watched)
    return sizes


def calls(monkeypatch, owner, name):
    made, real = [], getattr(owner, name)

    def watched(*arguments):
        made.append(arguments)
        return real(*arguments)

    monkeypatch.setattr(owner, name, watched)
    return made


def cold_chat(turns, tokens=150, seed=""):
    roles = ["user", "assistant"] * turns
    return extend(chat(), *(turn(role, prose(tokens, f"{seed}{n}")) for n, role in enumerate(roles)))


def talk(engine, turns, conversation=None, tokens=150):
    conversation = conversation or chat()
    for _ in range(turns):
        conversation = engine.say(conversation, prose(tokens, len(conversation.messages)), max_tokens=24).chat
    return conversation


def in_ram(engine):
    """The sizes of the checkpoints of the only conversation, by position."""
    ledger, live = engine.engine.cache.ram.ledger, engine.live
    parked = {
        end: size for held in ledger.conversations for end, size in ledger.checkpoints_on(held.path).items()
    }
    return sorted([*parked.items(), *((end, len(state)) for end, state in live.checkpoints.items())])


def edited(conversation, messages_back):
    original = conversation.messages[-messages_back]
    branch = extend(upto(conversation, -messages_back), turn(original.role, prose(NEW, messages_back)))
    return branch if original.role == "user" else extend(branch, turn("user", "a"))


def typing(engine, conversation, text):
    engine.do(Estimate("draft", conversation, turn("user", text), read_ahead=True))


@pytest.mark.parametrize("wandering", [False, True])
def test_a_hundred_turns_write_a_tenth_and_keep_a_quarter(dear, written, wandering):
    engine, conversation = dear(context=24576), chat()
    info = engine.model.info
    for _ in range(100):
        conversation = talk(engine, 1, conversation)
        assert sum(size for _, size in in_ram(engine)[:-1]) <= engine.settings.ram_mib * MIB / 4
        if wandering:  # to an empty chat, whose draft parks this one
            typing(engine, chat(), "a")
    engine.restart()
    revisit = engine.say(conversation, prose(NEW, 0), idle=False)
    two_a_turn = 200 * info.checkpoint_bytes + revisit.stats.reused_tokens * info.token_bytes
    assert 7 * info.checkpoint_bytes < sum(written) <= two_a_turn / 10
    assert revisit.evaluated <= NEW + SLACK
    halfway = engine.say(upto(conversation, 130), prose(NEW, 1))
    assert halfway.stats.read_tokens < halfway.stats.reused_tokens


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("messages_back", range(1, 7))
def test_each_message_of_the_last_three_turns_can_be_edited(dear, messages_back, restart):
    engine, uncached = dear(), dear(ram_mib=0)
    conversation = talk(engine, 6, tokens=450)
    if restart:
        engine.restart()
    branch = edited(conversation, messages_back)
    answer = engine.reply(branch)
    assert answer.evaluated <= NEW + SLACK
    np.testing.assert_allclose(answer.logits[0], uncached.reply(branch).logits[0], atol=ROUNDING)


@pytest.mark.parametrize("messages_back", [2, 4, 6])
def test_with_16_gib_of_ram_the_questions_can_still_be_edited(dear, messages_back):
    engine = dear(budget_mib=5529)
    conversation = talk(engine, 6, tokens=450)
    assert len(in_ram(engine)) == 5
    assert engine.reply(edited(conversation, messages_back)).evaluated <= NEW + SLACK


def test_parked_chats_make_room_for_the_last_three_turns_and_stay_warm_on_disk(dear):
    engine = dear()
    others = [engine.say(cold_chat(1, 600, seed), "a").chat for seed in range(16)]
    conversation = talk(engine, 5, tokens=450)
    assert engine.report.counts.evictions > 0
    assert engine.report.ram_bytes <= engine.settings.ram_mib * MIB
    assert engine.reply(edited(conversation, 6)).evaluated <= NEW + SLACK
    assert engine.say(others[0], prose(NEW, 0)).evaluated <= NEW + SLACK
    engine.restart()
    assert engine.reply(upto(others[-1], -1)).evaluated <= SLACK


def test_a_chat_below_the_minimum_makes_no_room(dear):
    engine = dear()
    for seed in range(14):
        engine.say(cold_chat(1, 900, seed), "a")
    engine.configure(min_tokens=1800)
    engine.say(chat(), "a")
    counts = engine.report.counts
    talk(engine, 4, tokens=350)
    assert (engine.report.counts.evictions, engine.report.slots) == (counts.evictions, 14 - counts.evictions)


def test_a_cold_chat_is_read_in_whole_batches_up_to_its_last_three_turns(dear):
    engine = dear()
    context = engine.model.context
    answer = engine.say(cold_chat(31, tokens=45), "a", max_tokens=1, idle=False)
    whole = -(-answer.evaluated // context.batch_tokens)
    assert whole <= len(engine.seen.passes) <= whole + 5


def test_cheap_checkpoints_stand_at_every_message(rig, written):
    engine = rig("hybrid")
    conversation = engine.say(cold_chat(31, tokens=45), "a").chat
    assert len(in_ram(engine)) == len(conversation.messages)
    assert written.count(engine.model.info.checkpoint_bytes) == len(conversation.messages)


def test_typing_copies_nothing_and_the_reply_can_still_be_regenerated(dear, monkeypatch):
    engine, uncached = dear(), dear(ram_mib=0)
    conversation = talk(engine, 4, tokens=450)
    copies = calls(monkeypatch, engine.model.pool.memory, "checkpoint")
    draft = prose(100, "typed")
    for length in range(1, len(draft) + 1, 9):
        typing(engine, conversation, draft[:length])
    typing(engine, conversation, draft)
    assert copies == []
    answer = engine.say(conversation, draft, max_tokens=8)
    assert (answer.stats.read_tokens, len(copies)) == (0, 2)
    expected = uncached.say(conversation, draft, max_tokens=8)
    np.testing.assert_allclose(answer.logits[:2], expected.logits[:2], atol=ROUNDING)
    engine.restart()
    assert engine.reply(upto(answer.chat, -1)).evaluated <= SLACK
    assert engine.reply(edited(answer.chat, 5)).evaluated <= NEW + SLACK


def test_a_draft_that_is_slow_to_read_again_is_worth_a_copy(dear, monkeypatch):
    engine = dear()
    monkeypatch.setattr(ReadRate, "recent", 100.0)
    draft = prose(100, "typed")
    reads = []
    for length in range(9, len(draft), 9):
        before = engine.model.context.evaluated_tokens
        typing(engine, chat(), draft[:length])
        reads.append(engine.model.context.evaluated_tokens - before)
    is_hybrid = engine.model.context.weights.is_hybrid  # a window goes back a little without any
    assert (max(reads) < SLACK, bool(engine.live.checkpoints)) == (True, is_hybrid)


@pytest.mark.parametrize("question_tokens", [3, 60])
def test_a_long_thought_that_the_template_drops_costs_no_reading(dear, dictate, upstream, question_tokens):
    engine, conversation = dear(), chat()
    engine.load(engine.path, template=(upstream / "templates" / "Qwen3.5-4B.jinja").read_text("utf-8"))
    for index in range(4):
        dictate(engine.model.vocab.tokenize(f"{prose(2600, index)}\n</think>\n\n{prose(300, -index)}"))
        question = prose(question_tokens, index)
        typing(engine, conversation, question)
        answer = engine.say(conversation, question, max_tokens=0)
        conversation = answer.chat
        assert answer.stats.read_tokens == 0
    engine.restart()
    dictate([7])
    assert engine.reply(upto(conversation, -1)).evaluated <= SLACK
    assert engine.reply(edited(conversation, 6)).evaluated <= NEW + SLACK


def test_a_long_paste_is_worth_one_copy(dear, monkeypatch):
    engine, paste = dear(), prose(2000, "pasted")
    copies = calls(monkeypatch, engine.model.pool.memory, "checkpoint")
    typing(engine, chat(), paste)
    before = engine.model.context.evaluated_tokens
    typing(engine, chat(), paste + " river")
    assert (len(copies), engine.model.context.evaluated_tokens - before < SLACK) == (1, True)


def test_a_document_pasted_into_a_third_chat_is_not_read_ahead_again(dear):
    engine, document, reads = dear(), prose(3000, "document"), []
    for index in range(3):
        question, before = f"{document}\n{index} {prose(NEW, index)}", engine.model.context.evaluated_tokens
        typing(engine, chat(), document)
        typing(engine, chat(), question)
        reads.append(engine.model.context.evaluated_tokens - before)
        engine.say(chat(), question)
        engine.say(chat(), "a")
    assert reads[0] > 3000
    assert reads[2] < 2 * (256 + NEW + SLACK)


@pytest.mark.parametrize("is_dear", [False, True])
def test_one_document_with_other_questions_is_read_again_only_near_its_end(dear, is_dear):
    engine, uncached = dear() if is_dear else dear(ram_mib=4096, disk_mib=8192), dear(ram_mib=0)
    document, reads = prose(3500, "document"), []
    for index in range(6):
        if index == 4:
            engine.say(chat(), prose(300, "elsewhere"))
        if index == 5:
            engine.restart()
        question = f"{document}\n{index} {prose(NEW, index)}"
        answer = engine.say(chat(), question, idle=index % 2, priority=Priority.PROGRAM)
        reads.append(answer.evaluated)
    assert max(reads[2:]) <= 256 + NEW + SLACK
    np.testing.assert_allclose(answer.logits[0], uncached.say(chat(), question).logits[0], atol=ROUNDING)


def test_checkpoints_grow_sparser_further_back(dear):
    engine = dear(budget_mib=16384)
    talk(engine, 40, tokens=100)
    gaps = np.diff([position for position, _ in in_ram(engine)])
    assert len(gaps) == 12
    assert gaps[:2].sum() > gaps[2:4].sum() > gaps[4:6].sum() > gaps[-2:].sum()
