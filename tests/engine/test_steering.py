from dataclasses import replace

import numpy as np
import pytest

from engine.chat import Adapter
from engine.commands import Generate
from tests.addons import write_control_vector, write_lora
from tests.models import FAMILIES, prose
from tests.rig import ROUNDING, chat, extend, turn


@pytest.mark.parametrize("family", ["attention", "window", "hybrid"])
def test_modes_never_mix_and_each_stays_warm(rig, tmp_path, family):
    lora = write_lora(tmp_path / "lora.gguf", FAMILIES[family])
    vector = write_control_vector(tmp_path / "vector.gguf")
    modes = [
        (),
        (Adapter(lora),),
        (Adapter(lora, 0.5),),
        (Adapter(vector),),
        (Adapter(vector, -1), Adapter(lora)),
    ]
    engine, question = rig(family), extend(chat(), turn("user", prose(300, 0)))
    first = [engine.reply(replace(question, steering=mode)) for mode in modes]
    assert [answer.stats.reused_tokens for answer in first] == [0] * len(modes)
    for index, answer in enumerate(first):
        assert all(np.abs(answer.logits[0] - other.logits[0]).max() > 2 * ROUNDING for other in first[:index])
    engine.restart()
    for mode, answer in zip(modes, first, strict=True):
        again = engine.reply(replace(question, steering=mode[::-1]))
        assert again.evaluated < 32
        np.testing.assert_allclose(again.logits[0], answer.logits[0], atol=ROUNDING)


def test_a_replaced_adapter_is_another_mode_and_a_scale_of_zero_is_none(rig, tmp_path):
    engine, question = rig(), extend(chat(), turn("user", prose(300, 0)))
    engine.reply(question)
    for seed in (0, 1):
        lora = write_lora(tmp_path / "lora.gguf", seed=seed)
        assert engine.reply(replace(question, steering=(Adapter(lora),))).stats.reused_tokens == 0
    assert engine.reply(replace(question, steering=(Adapter(lora, 0),))).evaluated < 32


def test_an_adapter_for_another_model_is_named(rig, tmp_path):
    engine, question = rig(), extend(chat(), turn("user", "a"))
    paths = [
        write_lora(tmp_path / "a.gguf", "gemma3"),
        write_control_vector(tmp_path / "b.gguf", 7),
        "c.gguf",
    ]
    engine.do(*(Generate(path, replace(question, steering=(Adapter(path),))) for path in paths))
    assert all(
        f"{name}.gguf" in failure.message for name, failure in zip("abc", engine.failures, strict=True)
    )
    assert engine.reply(question).stats.written_tokens == 4
