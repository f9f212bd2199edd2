"""What a model's file and template say about how it should be run."""

from dataclasses import replace

import gguf
import numpy as np
import pytest

from engine.chat import ModelOptions, SamplerSettings, Sampling
from engine.errors import TemplateError
from engine.messages import segments_of
from engine.prompt.template import Template
from tests.models import recommending, write_model
from tests.rig import DATE, chat, turn


@pytest.fixture(scope="module")
def templates(upstream):
    found = {}
    for path in sorted((upstream / "templates").glob("*.jinja")):
        try:
            found[path.stem] = Template(path.read_text("utf-8"))
        except TemplateError:
            continue
    return found


def written_tokens(engine, **chosen):
    answer = engine.say(chat(), "a", sampling=Sampling(max_tokens=60, seed=1, **chosen), idle=False)
    return engine.live.symbols[answer.stats.reused_tokens + answer.stats.read_tokens :].tolist()


@pytest.mark.parametrize(
    "chosen", [{"temperature": 0}, {"temperature": 2, "top_k": 0}, {"repeat_penalty": 1.2}]
)
def test_suppressed_tokens_are_never_written(rig, tmp_path, chosen):
    likely = sorted(set(written_tokens(rig(), **chosen)))

    def describe(writer):
        kinds = gguf.GGUFValueType
        writer.add_key_value("tokenizer.ggml.suppress_tokens", likely, kinds.ARRAY, kinds.INT32)

    tokens = written_tokens(rig(write_model(tmp_path / "m.gguf", "attention", describe=describe)), **chosen)
    assert (len(tokens), set(tokens) & set(likely)) == (59, set())


def test_the_recommended_sampling_is_the_default_that_choices_override(rig, tmp_path):
    plain, advised = rig(), rig(recommending(tmp_path / "m.gguf", temp=1.7, top_k=3, penalty_repeat=1.3))
    assert advised.model.info.sampling == SamplerSettings(1.7, 3, repeat_penalty=1.3)
    as_advised = {"temperature": 1.7, "top_k": 3, "repeat_penalty": 1.3}
    assert written_tokens(advised) == written_tokens(plain, **as_advised) != written_tokens(plain)
    assert written_tokens(advised, top_k=40) == written_tokens(plain, **as_advised | {"top_k": 40})


def test_a_recommendation_that_makes_no_sense_is_passed_over(rig, tmp_path):
    engine = rig(
        recommending(tmp_path / "m.gguf", temp=float(np.nan), top_p=7.0, top_k=-1, penalty_last_n=-1)
    )
    assert engine.model.info.sampling == SamplerSettings(top_k=0)


@pytest.mark.parametrize(
    "roles",
    [
        "system user assistant system user",
        "user assistant system user assistant user",
        "system user system assistant user",
        "system user system",
        "user assistant system",
        "system user system user assistant system system user",
    ],
)
def test_a_system_message_in_mid_chat_stays_in_its_place(templates, roles):
    turns = [turn(role, f"Text number {index}.") for index, role in enumerate(roles.split())]
    in_order = turns[turns[0].role == "system" :]  # some templates move the opening one, by design
    for name, template in templates.items():
        rendered = template.render(segments_of(turns), DATE, True)
        places = [rendered.index(each.text) for each in in_order]
        assert places == sorted(places), name
        assert all(rendered.count(each.text) == 1 for each in turns), name
    assert len(templates) > 70


def test_it_stays_a_system_message_where_the_template_has_those(templates):
    turns = [
        turn("user", "Hi"),
        turn("assistant", "Hello"),
        turn("system", "Be brief."),
        turn("user", "Why?"),
    ]
    assert "<|im_start|>system\nBe brief." in templates["Qwen-Qwen3-0.6B"].render(
        segments_of(turns), DATE, True
    )
    assert "<|im_start|>user\nBe brief.\n\nWhy?" in templates["Qwen3.5-4B"].render(
        segments_of(turns), DATE, True
    )


@pytest.mark.parametrize(
    ("name", "thinking", "effort", "expected"),
    [
        ("openai-gpt-oss-120b", True, "", "Reasoning: medium"),
        ("openai-gpt-oss-120b", True, "low", "Reasoning: low"),
        ("openai-gpt-oss-120b", True, "max", "Reasoning: high"),
        ("openai-gpt-oss-120b", False, "", "Reasoning: low"),
        ("muse-glimmer", True, "low", "Reasoning strength: low"),
        ("Kimi-K3", True, "medium", "thinking_effort=high"),
        ("IFM-K2-Horizon", True, "minimal", "<ifm|think_faster>"),
        ("ByteDance-Seed-OSS", False, "", "The current thinking budget is 0"),
        ("Qwen3.5-4B", False, "high", "<think>\n\n</think>"),
    ],
)
def test_effort_reaches_the_template(templates, name, thinking, effort, expected):
    assert expected in templates[name].render(segments_of([turn("user", "Hi")]), DATE, thinking, effort)


def test_no_level_of_effort_is_an_error_and_each_one_offered_is_different(templates):
    for name, template in templates.items():
        levels = template.effort.levels
        prompts = {
            effort: template.render(segments_of([turn("user", "Hi")]), DATE, True, effort)
            for effort in ("minimal", "low", "medium", "high", "xhigh", "max")
        }
        assert len({prompts[level] for level in levels}) == len(levels), name
        assert len(set(prompts.values())) == max(1, len(levels)), name


def test_reasoning_is_split_by_the_tags_that_the_effort_opens(rig, upstream, dictate):
    template = (upstream / "templates" / "IFM-K2-Horizon.jinja").read_text("utf-8")
    engine = rig(options=ModelOptions(context=2048, template=template))
    dictate(engine.model.vocab.tokenize("plan</ifm|think_faster>42"))
    reply = engine.say(replace(chat(), effort="low"), "a", max_tokens=0).chat.messages[-1]
    assert (reply.reasoning, reply.text) == ("plan", "42")
