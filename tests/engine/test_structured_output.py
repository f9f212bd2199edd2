"""Answers that follow a schema; biases; log probabilities."""

import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import Generate, ToolChoice
from engine.events import Delta, Ending
from engine.messages import Message
from tests.engine.calling import asking, source_of
from tests.engine.test_tool_calls import NOW, refusal

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 6},
        "age": {"type": "integer", "minimum": 18, "maximum": 99},
        "tags": {"type": "array", "items": {"$ref": "#/$defs/tag"}, "minItems": 6, "maxItems": 6},
    },
    "required": ["name", "age", "tags"],
    "additionalProperties": False,
    "$defs": {"tag": {"enum": ["river stone market", "winter engine letter"]}},
}
TEXT = json.dumps(SCHEMA)
VALID = json.dumps({"name": "a", "age": 20, "tags": ["river stone market"] * 6})


def plain():
    return asking(tools=())


def test_the_answer_is_valid_and_the_same_with_speculation(rig, family, flat_costs):
    rig = rig(family)
    accepted = 0
    for seed in range(3):
        sampling = Sampling(temperature=1, seed=seed, max_tokens=2000)
        alone, speculated = (
            rig.reply(plain(), sampling=sampling, schema=TEXT, speculates=speculates)
            for speculates in (False, True)
        )
        assert alone.stats.ending is Ending.COMPLETE
        jsonschema.validate(json.loads(alone.text), SCHEMA)
        jsonschema.validate(json.loads(speculated.text), SCHEMA)
        accepted += speculated.stats.accepted_tokens
        assert speculated.tokens[:12] == alone.tokens[:12]  # later on, rounding may decide a token
    assert accepted or not rig.model.pool.memory.can_speculate


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("Qwen-Qwen3-0.6B", "<think>\nNot {json\n</think>\n\n$"),
        ("Qwen3.5-4B", "Not {json\n</think>\n\n$"),
        ("google-gemma-4-31B-it", "<|channel>thought\nNot {json\n<channel|>$"),
        (
            "openai-gpt-oss-120b",
            "<|channel|>analysis<|message|>Not {json<|end|><|start|>assistant<|channel|>final<|message|>$",
        ),
    ],
)
def test_the_reasoning_is_free_and_the_answer_is_not(rig, upstream, name, raw):
    rig = rig(options=ModelOptions(context=8192, template=source_of(upstream, name)))
    rig.seen.say(raw.replace("$", VALID), raw.replace("$", "In plain words"))
    for _ in range(2):
        reply = rig.reply(plain(), sampling=Sampling(seed=1, max_tokens=2000), schema=TEXT).chat.messages[-1]
        assert reply.reasoning == "Not {json"
        jsonschema.validate(json.loads(reply.text), SCHEMA)
    assert len(rig.seen.overruled) == 1


def test_with_tools_a_reply_is_a_call_or_a_valid_answer(rig):
    rig = rig()
    quoting = json.dumps({"say": NOW})
    rig.seen.say(NOW, quoting, "Words")
    call, answer, words = (rig.reply(asking(), max_tokens=99, schema='{"type": "object"}') for _ in range(3))
    assert call.calls == [("now", {})]
    assert (answer.text, answer.calls) == (quoting, [])
    assert not words.text.startswith("W")


def test_a_begun_answer_is_continued_within_the_schema(rig):
    rig = rig()
    begun = Message.of("", "assistant", '{"name": "b", "age": 4')
    answer = rig.reply(plain(), sampling=Sampling(seed=2, max_tokens=2000), schema=TEXT, begun=begun)
    assert 40 <= json.loads(begun.text + answer.text)["age"] < 50
    assert "does not fit" in refusal(rig, plain(), schema=TEXT, begun=Message.of("", "assistant", "Well"))


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ('{"type": "array", "uniqueItems": true}', "uniqueItems"),
        ('{"type": "array", "uniqueItems": true, "x-guidance": {"lenient": true}}', "uniqueItems"),
        ('{"type": "string", "format": "haiku"}', "haiku"),
        ('{"type": "integer", "minimum": 3, "maximum": 2}', "cannot be enforced"),
        ('{"$ref": "file:///schema.json"}', "cannot be enforced"),
        ("{", "not valid JSON"),
        pytest.param('{"items":' * 400 + "{}" + "}" * 400, "cannot be enforced", id="deep"),
        pytest.param(json.dumps({"title": "a" * 2**20}), "the limit is", id="large"),
    ],
)
def test_a_schema_that_cannot_be_enforced_is_refused_before_anything_is_read(rig, schema, words):
    rig = rig()
    assert words in refusal(rig, plain(), schema=schema)
    assert not rig.seen.passes


def test_a_constraint_does_not_reach_the_replies_beside_it(rig):
    rig = rig(sequences=3)
    conversation = asking()
    sampling = Sampling(temperature=0, max_tokens=6)
    expected = rig.reply(conversation, sampling=sampling).text
    requests = [
        Generate("held", conversation, sampling, tool_choice=ToolChoice("required"), logit_bias=((9, 50),)),
        Generate("free", conversation, sampling, speculates=False),
    ]
    rig.do(*requests)
    assert rig.answer_to(requests[1]).text == expected


def test_a_bias_forbids_or_forces_a_token(rig):
    rig = rig()
    first = rig.reply(plain()).tokens[0]
    assert first not in rig.reply(plain(), logit_bias=((first, -np.inf),)).tokens
    assert rig.reply(plain(), logit_bias=((" river", 100),)).text == "river river river river"
    assert "the last is" in refusal(rig, plain(), logit_bias=((10**6, 1),))


def test_a_reply_that_must_go_on_does_not_end_at_once(rig):
    rig = rig()
    ending = ((rig.model.vocab.eos, 100),)
    assert rig.reply(plain(), logit_bias=ending).text == ""
    answer = rig.reply(plain(), logit_bias=ending, must_go_on=True)
    assert (bool(answer.text.strip()), answer.stats.ending) == (True, Ending.COMPLETE)


def test_log_probabilities_are_the_models_own(rig):
    rig = rig()
    conversation = plain()
    unbiased = rig.reply(conversation).logits[0].astype(np.float64)
    expected = unbiased - np.log(np.exp(unbiased).sum())
    rig.events.clear()
    sampling = replace(Sampling(temperature=0.3, seed=1), max_tokens=5)
    answer = rig.reply(conversation, sampling=sampling, top_logprobs=3, logit_bias=((40, 100),))
    logprobs = [each for event in rig.events if isinstance(event, Delta) for each in event.logprobs]
    assert [each.token for each in logprobs] == answer.tokens == [40] * 5
    assert logprobs[0].logprob == pytest.approx(expected[40], abs=0.02)
    assert [each.logprob for each in logprobs[0].top] == pytest.approx(np.sort(expected)[:-4:-1], abs=0.02)
