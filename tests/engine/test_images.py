import numpy as np
import pytest

from cache.symbols import positions_in
from engine.chat import ModelOptions
from engine.commands import Generate
from engine.events import Loaded
from engine.loading.projectors import projector_of
from engine.messages import Image, Text
from tests.addons import picture, write_projector
from tests.models import prose, write_model
from tests.rig import ROUNDING, chat, extend, question_with, turn, upto


def showing(conversation, image, text="a river"):
    return extend(conversation, question_with(Image(image), Text(text)))


@pytest.fixture(params=[("attention", "gemma3"), ("window", "gemma3"), ("hybrid", "qwen2vl_merger")], ids=str)
def seeing(rig, tmp_path, request):
    family, kind = request.param
    options = ModelOptions(context=4096, projector=str(write_projector(tmp_path / "mmproj.gguf", kind)))
    return lambda **settings: rig(family, options, **settings)


def test_a_revisit_encodes_nothing_and_answers_the_same(seeing):
    engine, live = seeing(), seeing()

    def opening(rig):
        return rig.reply(showing(rig.reply(showing(chat(prose(300, 0)), picture(0))).chat, picture(1))).chat

    conversation, expected = opening(engine), live.say(opening(live), "a stone")
    assert engine.model.vision.encoded_pieces == 2
    if engine.model.pool.memory.needs_checkpoints and not engine.model.context.weights.window:
        assert positions_in(engine.live.symbols) < len(engine.live)
    engine.restart()
    revisit = engine.say(conversation, "a stone")
    reworded = engine.say(upto(conversation, -2), "another question")
    assert (engine.model.vision.encoded_pieces, revisit.evaluated < 32, reworded.evaluated < 48) == (
        0,
        True,
        True,
    )
    np.testing.assert_allclose(revisit.logits[0], expected.logits[0], atol=ROUNDING)


def test_another_image_behind_the_same_placeholder_is_a_miss(seeing):
    engine, uncached = seeing(), seeing(ram_mib=0)
    first = engine.reply(showing(chat(prose(300, 0)), picture(0)))
    other = showing(chat(prose(300, 0)), picture(1))
    second = engine.reply(other)
    assert engine.model.vision.encoded_pieces == 2
    assert second.stats.reused_tokens >= 300
    assert np.abs(second.logits[0] - first.logits[0]).max() > ROUNDING
    np.testing.assert_allclose(second.logits[0], uncached.reply(other).logits[0], atol=ROUNDING)


def test_a_text_only_model_says_that_it_cannot_see(rig):
    engine, question = rig(), showing(chat(), picture(0))
    engine.do(Generate("blind", question))
    assert [(failure.refused, "cannot see images" in failure.message) for failure in engine.failures] == [
        (True, True)
    ]
    assert engine.say(extend(question, turn("assistant", "a stone")), "a").stats.written_tokens == 4


def test_a_projector_that_does_not_work_is_a_note(rig, tiny):
    engine = rig(options=ModelOptions(context=512, projector=str(tiny("window"))))
    assert "text only" in next(event.note for event in engine.events if isinstance(event, Loaded))
    assert not engine.model.info.sees_images


@pytest.mark.parametrize(
    ("beside", "found"),
    [
        (["mmproj-F32", "mmproj-F16"], "mmproj-F16"),
        (["mmproj-Other-f16"], None),
        (["mmproj-F16", "mmproj-Seer-2B-f16"], "mmproj-Seer-2B-f16"),
    ],
)
def test_the_projector_beside_a_model(tmp_path, beside, found):
    for name in beside:
        write_projector(tmp_path / f"{name}.gguf", "gemma3")
    projector = projector_of(write_model(tmp_path / "Seer-2B-Q4_K_M.gguf", "window"), ModelOptions())
    assert (projector and projector.stem) == found


@pytest.mark.parametrize(
    ("kind", "width", "fits"),
    [
        ("qwen2vl_merger", 64, True),
        ("qwen2vl_merger", 96, False),
        ("gemma3", 64, False),
        ("mlp", 64, True),
        ("mlp", 96, False),
    ],
)
def test_a_projector_pairs_only_with_a_model_that_it_fits(tmp_path, kind, width, fits):
    write_projector(tmp_path / "mmproj-F16.gguf", kind, width)
    assert bool(projector_of(write_model(tmp_path / "Seer.gguf", "hybrid"), ModelOptions())) == fits


def test_the_projector_takes_no_memory_until_an_image_comes(seeing):
    engine = seeing()
    conversation = engine.say(chat(), "a").chat
    assert (engine.model.info.sees_images, engine.model.vision.is_loaded) == (True, False)
    engine.reply(showing(conversation, picture(0)))
    assert engine.model.vision.encoded_pieces == 1


def test_a_projector_that_fails_at_the_first_image_leaves_text_working(rig, tmp_path):
    engine = rig(
        options=ModelOptions(context=512, projector=str(write_projector(tmp_path / "p.gguf", "unheard_of")))
    )
    engine.do(Generate("seeing", showing(chat(), picture(0))))
    assert "p.gguf does not work with this model" in engine.failures[0].message
    assert engine.say(chat(), "a").stats.written_tokens == 4
