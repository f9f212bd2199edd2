"""Tool calls through the real engine: parsing, the constraint, the choice of tool, and the prompt."""

import json
from dataclasses import replace
from uuid import uuid4

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.calls.formats import CALL_FORMATS
from engine.calls.parser import CallParser
from engine.chat import ModelOptions, Placement, Sampling
from engine.commands import Count, Generate, ToolChoice
from engine.errors import FailureKind
from engine.events import Counted, Delta, Ending
from engine.messages import Message, Tool, ToolCall
from engine.native.weights import Weights
from engine.prompt.prompter import Prompter
from tests.engine.calling import STRING, TOOLS, answered, as_written, asking, calling, source_of, tool
from tests.models import write_model
from tests.rig import calls_in, extend

# One template for each way of writing arguments.
NOTATIONS = ["Qwen-Qwen3-0.6B", "Qwen3-Coder", "google-gemma-4-31B-it", "LFM2.5-8B-A1B"]
REQUIRED = ToolChoice("required", parallel=False)
NOW = '<tool_call>\n{"name": "now", "arguments": {}}\n</tool_call>'
SMALL = tool(
    "small",
    ["unit", "size", "rows"],
    unit={"enum": ["cm", "in", None]},
    size={"type": "integer", "minimum": 3, "maximum": 40},
    on={"type": "boolean"},
    rows={
        "type": "array",
        "minItems": 1,
        "maxItems": 2,
        "items": {"properties": {"x": {"const": "é"}}, "required": ["x"], "type": "object"},
    },
)


@pytest.fixture
def with_template(rig, upstream):
    return lambda name: rig(options=ModelOptions(context=8192, template=source_of(upstream, name)))


def refusal(rig, conversation, **more):
    request = Generate(uuid4().hex, conversation, **more)
    rig.do(request)
    (end,) = rig.ends(request.id)
    assert end.kind is FailureKind.INVALID
    return end.message


@pytest.mark.parametrize("name", NOTATIONS)
def test_a_model_that_writes_nonsense_still_makes_valid_calls(with_template, name):
    rig = with_template(name)
    seen = set()
    for seed in range(6):
        sampling = Sampling(temperature=1, seed=seed, max_tokens=3000)
        conversation = asking(tools=(SMALL, TOOLS[2]))
        rig.seen.say(
            "<think></think>" * ("Qwen3-0" in name or "LFM" in name)
        )  # or it might never stop thinking
        answer = rig.reply(conversation, sampling=sampling, tool_choice=replace(REQUIRED, names=("small",)))
        ((called, arguments),) = answer.calls
        assert (called, answer.stats.ending) == ("small", Ending.COMPLETE)
        jsonschema.validate(arguments, json.loads(SMALL.parameters))
        seen.add(json.dumps(arguments))
    assert len(seen) > 3


@pytest.mark.parametrize("name", NOTATIONS)
@pytest.mark.parametrize(
    "wrong",
    [
        ("edit_all", {}),
        ("edit_all", {"path": "a", "other": "b"}),
        ("edit", {"path": "a", "text": "b", "line": "three"}),
        ("edit", {"path": "a", "text": "b", "spans": [{"to": True}]}),
    ],
)
def test_a_call_that_breaks_its_schema_is_overruled(with_template, upstream, name, wrong):
    rig = with_template(name)
    rig.seen.say("Sure. " + as_written(source_of(upstream, name), wrong))
    answer = rig.reply(asking(), max_tokens=160)
    assert answer.text == "Sure."
    assert rig.seen.overruled


def test_a_call_goes_only_to_a_real_tool(rig):
    rig = rig()
    rig.seen.say(NOW.replace("now", "nothing"))
    assert rig.reply(asking(), max_tokens=600).chat.messages[-1].calls[0].name == "now"


def test_arguments_stream_and_keep_every_byte(with_template, upstream):
    rig = with_template("Qwen3-Coder")
    text = '\n\t  x = "</parameter>" \\n \r\n<tool_call> 山\n\n'
    rig.seen.say(as_written(source_of(upstream, "Qwen3-Coder"), ("edit", {"text": text, "path": " 1 "})))
    assert rig.reply(asking(), max_tokens=300).calls == [("edit", {"text": text, "path": " 1 "})]
    pieces = [piece for event in rig.events if isinstance(event, Delta) for piece in event.calls]
    assert len(pieces) > 20
    assert [piece.is_last for piece in pieces] == [False] * (len(pieces) - 1) + [True]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


class Discard:
    is_reasoning = False
    is_between_blocks = True

    def feed(self, text):
        raise AssertionError(text)


@settings(max_examples=150)
@given(st.dictionaries(st.text(), VALUES, max_size=3), st.booleans(), st.integers(1, 9))
def test_any_json_comes_through_however_it_is_cut(arguments, is_ascii, size):
    raw = NOW.replace("{}", json.dumps(arguments, ensure_ascii=is_ascii))
    parser = CallParser(CALL_FORMATS["Hermes"], {"now": {}}, Discard())
    deltas = [each for start in range(0, len(raw), size) for each in parser.feed(raw[start : start + size])]
    (call,) = calls_in(deltas + parser.feed("", is_last=True))
    assert json.loads(call.arguments) == arguments


def test_a_call_that_is_cut_off_is_not_complete(rig):
    rig = rig()
    rig.seen.say(NOW)
    answer = rig.reply(asking(), max_tokens=len(NOW.partition("{}")[0]) + 1)
    assert answer.stats.ending is Ending.MAX_TOKENS
    pieces = [piece for event in rig.events if isinstance(event, Delta) for piece in event.calls]
    assert [(piece.name, piece.is_last) for piece in pieces[:1]] == [("now", False)]
    assert not any(piece.is_last for piece in pieces)


@pytest.mark.parametrize(
    ("choice", "names", "is_overruled"),
    [
        (ToolChoice(), ["now", "now"], False),
        (ToolChoice(parallel=False), ["now"], True),
        (ToolChoice("none"), [], True),
        (ToolChoice("required"), ["now", "now"], False),
    ],
)
def test_the_choice_of_tool_is_kept_without_changing_the_prompt(rig, choice, names, is_overruled):
    rig = rig()
    conversation = asking()
    rig.reply(conversation)
    rig.seen.say(f"{NOW}\n{NOW}")
    answer = rig.reply(conversation, max_tokens=200, tool_choice=choice)
    assert [name for name, _ in answer.calls] == names
    assert bool(rig.seen.overruled) == is_overruled
    assert answer.evaluated <= 1


def test_a_required_call_comes_after_the_reasoning(with_template):
    rig = with_template("Qwen-Qwen3-0.6B")
    rig.seen.say(f"<think>\nPerhaps {NOW}?\n</think>\n\n{NOW}", "I would rather talk.")
    answer = rig.reply(asking(), max_tokens=300, tool_choice=REQUIRED)
    assert (answer.chat.messages[-1].reasoning, answer.calls) == (f"Perhaps {NOW}?", [("now", {})])
    assert (
        rig.reply(asking(), max_tokens=8, tool_choice=REQUIRED).tokens[0] != rig.model.vocab.tokenize("I")[0]
    )


def test_a_model_without_a_tag_for_calls_can_answer_in_json(with_template):
    rig = with_template("meta-llama-Llama-3.2-3B-Instruct")
    texts = ['{"name": "now", "age": 3}', 'Write {"name": "now", "parameters": {}} to call it.']
    rig.seen.say(*texts)
    assert [rig.reply(asking(), max_tokens=99).text for _ in texts] == texts


def test_markers_that_are_control_tokens_reach_the_parser_and_not_the_answer(rig, upstream, tmp_path):
    source = source_of(upstream, "mistralai-Ministral-3-14B-Reasoning-2512")
    model = write_model(tmp_path / "model.gguf", "attention", control=["[TOOL_CALLS]", "[ARGS]"])
    rig = rig(model, ModelOptions(context=8192, template=source))
    rig.seen.say(*["Now.[TOOL_CALLS]now[ARGS]{}"] * 2)
    answer = rig.reply(asking(), max_tokens=99)
    assert (answer.text, answer.calls, answer.stats.written_tokens) == ("Now.", [("now", {})], 11)
    assert "[" not in rig.reply(asking(tools=()), max_tokens=99).text


@pytest.mark.parametrize("name", NOTATIONS)
def test_one_odd_schema_does_not_stop_the_other_tools(with_template, upstream, name):
    rig = with_template(name)
    odd = (
        tool("ahead", path={"type": "string", "pattern": "^(?!x)"}, more={"$ref": "#/nowhere"}),
        tool("unique", items={"type": "array", "uniqueItems": True}),
        Tool("scalar", "", '{"type": "string"}'),
        tool("tree", child={"$ref": "#"}),
        tool("wide", **{f"p{index}": STRING for index in range(70)}),
    )
    rig.seen.say(as_written(source_of(upstream, name), ("edit_all", {"path": "a"})))
    rig.load(rig.path, context=16384)
    assert rig.reply(asking(tools=TOOLS + odd), max_tokens=200).calls == [("edit_all", {"path": "a"})]


@pytest.mark.parametrize(
    ("tools", "choice", "words"),
    [
        ((), REQUIRED, "no tools"),
        (TOOLS, ToolChoice("required", ("other",)), "names other"),
        (TOOLS + TOOLS[:1], ToolChoice(), "Two tools are named edit"),
        ((Tool("a", "", "[1]"),), ToolChoice(), "not a JSON object"),
        (
            (Tool("a", "", '{"properties": {"b": {"type": "array", "uniqueItems": true}}}', strict=True),),
            ToolChoice(),
            "uniqueItems",
        ),
    ],
)
def test_what_cannot_be_kept_is_refused(rig, tools, choice, words):
    assert words in refusal(rig(), asking(tools=tools), tool_choice=choice)


@pytest.mark.parametrize(
    ("vocabulary", "name"),
    [
        ("qwen35", "Qwen3.5-4B"),
        ("qwen2", "Qwen-Qwen3-0.6B"),
        ("qwen2", "LFM2.5-8B-A1B"),
        ("gemma-4", "google-gemma-4-31B-it"),
        ("llama-bpe", "meta-llama-Llama-3.2-3B-Instruct"),
    ],
)
def test_nothing_that_a_tool_says_can_write_a_control_token(upstream, vocabulary, name):
    vocab = Weights(upstream / f"ggml-vocab-{vocabulary}.gguf", Placement(0, 0), extent="vocabulary").vocab
    prompter = Prompter(vocab, source_of(upstream, name), 32768)
    controls = {token for token in vocab.special if vocab.is_control(token)}

    def prompt_with(text):
        described = Tool("act", text, json.dumps({"properties": {text: {"type": "string", "enum": [text]}}}))
        call = ToolCall(text, "act", json.dumps({"k": [text], text: text}))
        conversation = extend(asking(tools=(described,)), Message("reply", "assistant", (call,)))
        return prompter.build(answered(conversation, text)).symbols.tolist()

    hostile = "".join(vocab.text(token) for token in sorted(controls)[:40]) + "\\ufdd0"
    plain, attacked = prompt_with("plain"), prompt_with(hostile)
    assert [each for each in attacked if each in controls] == [each for each in plain if each in controls]
    spelled = b"".join(map(vocab.piece, attacked)).decode()
    assert spelled.count("ufdd0") == b"".join(map(vocab.piece, plain)).decode().count("plain")


def test_the_prompt_does_not_depend_on_spacing_or_on_deferred_tools(rig):
    rig = rig()

    def tokens(arguments, tools=TOOLS):
        reply = Message("reply", "assistant", (ToolCall("call_1", "edit_all", arguments),))
        return rig.model.prompter.build(answered(extend(asking(tools=tools), reply), "Done")).symbols.tolist()

    usual = tokens('{"path": "é"}')
    assert tokens('{ "path":"\\u00e9"\n}') == usual
    assert tokens('{"path": "é"}', (*TOOLS, Tool("later", deferred=True))) == usual
    assert tokens('{"path": "é"}', TOOLS[:2]) != usual
    assert b'{\\"path\\": \\"cut' in b"".join(map(rig.model.vocab.piece, tokens('{"path": "cut')))


def test_counting_gives_the_prompts_length_and_reads_nothing(rig):
    rig = rig()
    conversation = answered(extend(asking(), calling(("now", {}))), "Noon")
    rig.do(Count("count", conversation))
    assert not rig.seen.passes
    (counted,) = [event for event in rig.events if isinstance(event, Counted)]
    assert counted.tokens == rig.reply(conversation).evaluated
