"""Every template in the engine's source package, with tools, on the real engine."""

import json
from dataclasses import replace

import pytest

from engine.calls.formats import HERMES
from engine.chat import ModelOptions
from engine.errors import TemplateError
from engine.messages import Tool
from engine.prompt.template import Template
from tests.conftest import DOWNLOADS
from tests.engine.calling import TOOLS, answered, as_written, asking, calling, source_of
from tests.rig import DATE, extend, turn

# These mention tools, but get the generic format. docs/tools.md gives the reasons.
GENERIC = {
    "CohereForAI-c4ai-command-r-plus-tool_use",
    "GigaChat3-10B-A1.8B",
    "HuggingFaceTB-SmolLM3-3B",
    "Kimi-K2-Instruct",
    "Kimi-K2-Thinking",
    "MiniMax-M3",
    "deepseek-ai-DeepSeek-R1-Distill-Llama-8B",
    "ibm-granite-granite-3.3-2B-Instruct",
    "llama-cpp-deepseek-r1",
    "meetkai-functionary-medium-v3.2",
    "openbmb-MiniCPM5-1B",
}
UNUSABLE = {"fireworks-ai-llama-3-firefunction-v2"}
ARGUMENTS = {
    "force": True,
    "line": 3,
    "path": "007",
    "spans": [{"as": "é 山", "to": -1.5}],
    "text": "    if a < b:\n\t  return {a}\n",
}


@pytest.fixture(scope="module")
def sources(upstream):
    """Of the templates that can hold a chat, by their names."""
    found = {}
    for path in sorted((upstream / "templates").glob("*.jinja")):
        try:
            Template(source := path.read_text("utf-8"))
        except TemplateError:
            assert path.stem in UNUSABLE or "tool" not in source
        else:
            found[path.stem] = source
    assert len(found) > 70
    return found


def test_the_templates_without_a_format_of_their_own_are_those_listed(sources):
    styles = {name: Template(source).tool_style for name, source in sources.items() if "tool" in source}
    assert {name for name, style in styles.items() if not style.prints_results} == GENERIC
    assert all(styles[name].format is HERMES for name in GENERIC)
    manual = (DOWNLOADS.parent.parent / "docs" / "tools.md").read_text("utf-8")
    assert all(name in manual for name in GENERIC | UNUSABLE)


def test_a_call_and_its_result_make_the_round_trip(rig, sources, subtests):
    rig = rig(options=ModelOptions(context=16384), min_tokens=1_000_000)
    for name, source in sources.items():
        with subtests.test(name):
            rig.load(rig.path, template=source)
            prompter = rig.model.prompter
            # Seed's template prints a list as Python does, where its model is held to JSON.
            arguments = ARGUMENTS | {"spans": []} if "Seed" in name else ARGUMENTS
            calls = [("edit", arguments), ("now", {})][: 1 + prompter.template.tool_style.is_parallel]
            conversation = asking()
            frame = prompter.frame_after(prompter.build(conversation), True)
            thought = f"Hmm.{frame.format.closing}" if frame.is_reasoning else ""
            rig.seen.say(thought + as_written(source, *calls))
            answer = rig.reply(conversation, max_tokens=900)
            assert (answer.calls, answer.text) == (calls, "")
            assert not rig.seen.overruled
            after = answered(answer.chat, *["It was done"] * len(calls))
            prompt = prompter.template.render(after.segments, DATE, True, tools=TOOLS)
            assert prompt.count("It was done") == len(calls)
            assert "Runs edit_all." in prompt
        rig.seen.overruled.clear()


def test_every_shape_of_loop_is_printed_whole_and_in_order(sources, subtests):
    first = calling(("edit_all", {"path": "first-path"}), ("edit_all", {"path": "second-path"}), text="Both.")
    conversation = answered(extend(asking(), first), "first-result", "second-result")
    conversation = replace(conversation, messages=(*conversation.messages[:3], *conversation.messages[:2:-1]))
    conversation = extend(conversation, turn("system", "late-rule"), turn("user", "next-question"))
    conversation = answered(
        extend(conversation, calling(("edit_all", {"path": "third-path"}))), "third-result"
    )
    for name, source in sources.items():
        with subtests.test(name):
            prompt = Template(source).render(conversation.segments, DATE, True, tools=TOOLS)
            words = [
                "first-path",
                "first-result",
                "second-result",
                "late-rule",
                "next-question",
                "third-result",
            ]
            places = [prompt.find(word) for word in words]
            assert min(places) >= 0
            assert places == sorted(places)
            assert "second-path" in prompt or name.startswith("Qwen3-ASR")


def test_schemas_as_programs_write_them_are_printed(sources, subtests):
    properties = {
        "either": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "listed": {"type": ["integer", "null"]},
        "referred": {"$ref": "#/$defs/Thing"},
        "bare": {},
        "array": {"type": "array"},
        "map": {"type": "object", "additionalProperties": {"type": "string"}},
        "fixed": {"const": 1},
    }
    schema = {"properties": properties, "$defs": {"Thing": {"type": "object"}}}
    tools = [Tool("odd_one", "", json.dumps(schema)), Tool("empty_one")]
    for name, source in sources.items():
        with subtests.test(name):
            prompt = Template(source).render(asking().segments, DATE, True, tools=tools)
            assert all(word in prompt for word in ("odd_one", "empty_one", "referred"))


@pytest.mark.parametrize(
    "name",
    [
        "Qwen3.5-4B",
        "Qwen-Qwen3-0.6B",
        "google-gemma-4-31B-it",
        "openai-gpt-oss-120b",
        "GLM-4.7-Flash",
        "mistralai-Ministral-3-14B-Reasoning-2512",
        "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16",
        "LFM2.5-8B-A1B",
        "meta-llama-Llama-3.2-3B-Instruct",
        "microsoft-Phi-3.5-mini-instruct",
    ],
)
def test_the_last_result_is_marked_where_the_reply_begins(rig, upstream, name):
    """Even if the arguments hold the result's text, or the template escapes it."""
    prompter = rig(options=ModelOptions(context=8192, template=source_of(upstream, name))).model.prompter
    conversation = asking()
    earlier = []
    for results in (["ok"], ['a "b"\nc', "ok"], [""], ["ok", "ok", "ok"]):
        calls = [("edit", {"path": "ok", "text": "ok " * 50})] * len(results)
        conversation = answered(extend(conversation, calling(*calls)), *results)
        prompt = prompter.build(conversation)
        ends = [mark.end for mark in prompt.marks]
        assert len(prompt.symbols) - ends[-1] < 8
        assert ends[: len(earlier)] == earlier
        earlier = ends
