"""What the engine remembers is bounded, and a text that cannot fit is not tokenized to its end."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from cache.settings import MIB
from engine.chat import ModelOptions
from engine.commands import Estimate, Forget, Generate, Pin
from engine.events import Estimated
from engine.messages import Image, Text
from tests.addons import picture, write_projector
from tests.models import prose
from tests.rig import chat, extend, question_with, turn
from tests.work import bytes_kept_by

HUGE = {
    "Chinese": lambda: [turn("user", "山川河流天地日月" * 1_000_000)],
    "one letter": lambda: [turn("user", "z" * 8_000_000)],
    "words": lambda: [turn("user", " ".join(map(str, range(1_000_000))))],
    "many files": lambda: [turn("user", f"{index}山川" * 1_000) for index in range(1_500)],
}


def watch_tokenizing(engine, monkeypatch):
    """The length of each text that is tokenized from now on."""
    vocab, lengths = engine.model.vocab, []
    tokenize = vocab.tokenize
    monkeypatch.setattr(vocab, "tokenize", lambda text: lengths.append(len(text)) or tokenize(text))
    return lengths


@pytest.mark.parametrize("text", HUGE)
@pytest.mark.parametrize("way", ["send", "draft", "pin"])
def test_a_huge_message_is_refused_after_a_small_part(rig, monkeypatch, text, way):
    engine, turns = rig(), tuple(HUGE[text]())
    lengths, asked = watch_tokenizing(engine, monkeypatch), extend(chat(), *turns)
    commands = {
        "send": Generate("huge", asked),
        "draft": Estimate(
            "huge", chat(), question_with(*(Text(each.text) for each in turns)), read_ahead=True
        ),
        "pin": Pin("huge", asked, new=True),
    }
    engine.do(commands[way])
    assert sum(lengths) < 400_000
    if way == "draft":
        (cost,) = [event for event in engine.events if isinstance(event, Estimated)]
        assert (cost.fits, cost.tokens > 4_000_000, len(cost.draft_tokens)) == (False, True, len(turns))
    else:
        (failure,) = engine.failures
        assert (failure.refused, "the context holds 8,192" in failure.message) == (True, True)


def test_a_very_long_chat_is_trimmed_in_fixed_steps_and_tokenized_where_it_is_new(rig, monkeypatch):
    engine = rig(options=ModelOptions(context=4096))
    prompter, lengths = engine.model.prompter, watch_tokenizing(engine, monkeypatch)
    history = [turn(("user", "assistant")[index % 2], prose(400, index)) for index in range(500)]
    history[400] = turn("user", "山川" * 4_000_000)
    conversation, prompts = extend(chat("Be brief."), *history), []
    for index in range(12):
        conversation = extend(conversation, turn("user", prose(200, f"question {index}")))
        prompts.append(prompter.for_reply(conversation))
        assert sum(lengths) < (10_000 if index else 3_000_000)
        lengths.clear()
        seen = b"".join(map(engine.model.vocab.piece, prompts[-1].symbols.tolist())).decode()
        kept = [conversation.messages[0], *conversation.messages[prompts[-1].left_out.stop :]]
        assert all(each.text.strip() in seen for each in kept)
        assert 1000 < len(prompts[-1].symbols) <= 4096 - 256
        conversation = extend(conversation, turn("assistant", prose(200, f"reply {index}")))
    assert 2 <= sum(now.left_out != before.left_out for before, now in pairwise(prompts)) <= 4


def test_ever_new_prompts_keep_a_bounded_amount_and_deleting_frees_it(rig):
    engine, dice = rig(), random.Random(0)

    def estimate_many():
        for _ in range(110):
            engine.model.prompter.build(extend(chat(), turn("user", dice.randbytes(15_000).hex(" ", 4))))

    assert bytes_kept_by(estimate_many) < 24 * MIB

    def estimate_and_delete():
        engine.do(Estimate("draft", chat(), turn("user", prose(50_000, 0))))
        engine.do(Forget(frozenset({"any"})))

    assert bytes_kept_by(estimate_and_delete) < 50_000


def test_images_are_kept_only_while_a_prompt_shows_them(rig, tmp_path):
    projector = str(write_projector(tmp_path / "mmproj.gguf", "gemma3"))
    engine = rig(options=ModelOptions(context=4096, projector=projector))

    def showing(seed):
        image = picture(seed) + bytes(MIB)  # decoders ignore what follows the picture
        return extend(chat(), question_with(Image(image), Text("a river")))

    def estimate_many():
        for seed in range(20):
            engine.model.prompter.build(showing(seed))

    engine.reply(showing(100))
    assert bytes_kept_by(estimate_many) < 5 * MIB
    assert bytes_kept_by(lambda: (estimate_many(), engine.do(Forget(frozenset({"image"}))))) < MIB / 2

    begun = turn("assistant", "a stone")
    engine.inbox.put(
        Generate("waiting", showing(200), replace(Generate("", chat()).sampling, max_tokens=2), begun)
    )
    engine.engine.step()
    engine.do(Forget(frozenset({"another"})))
    assert (engine.failures, engine.model.vision.encoded_pieces) == ([], 2)
