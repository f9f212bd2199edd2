from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import TemplateError
from engine.messages import Segment
from engine.output.formats import FORMATS, THINK, formats_of
from engine.output.reasoning import ReasoningSplitter
from engine.prompt.sandbox import Sandbox
from engine.prompt.template import Template
from tests.rig import DATE

HARMONY, GEMMA, APRIEL = FORMATS["gpt-oss, LLM-jp"], FORMATS["Gemma 4"], FORMATS["Apriel"]
ANALYSIS, NEXT, FINAL = (
    "<|channel|>analysis<|message|>",
    "<|end|><|start|>assistant",
    "<|channel|>final<|message|>",
)
CASES = [
    (THINK, "", "<think>\nplan\n</think>\n\n42", ("plan", "42")),
    (THINK, "assistant\n<think>\n", "plan</think>42, not </think>", ("plan", "42, not </think>")),
    (THINK, "<think>\n\n</think>\n\n", "42", ("", "42")),
    (THINK, "", "Write <think>this</think>", ("", "Write <think>this</think>")),
    (THINK, "", "<think>plan</think><think> is a tag", ("plan", "<think> is a tag")),
    (THINK, "", "<th", ("", "<th")),
    (THINK, "", "<think>cut off at </", ("cut off at </", "")),
    (HARMONY, "", f"{ANALYSIS}a b{NEXT}{FINAL}42", ("a b", "42")),
    (HARMONY, "", f"{FINAL}42", ("", "42")),
    (HARMONY, "", f"{ANALYSIS}a{NEXT}{ANALYSIS}b{NEXT}<|channel|>final json<|message|>42", ("a\n\nb", "42")),
    (
        HARMONY,
        "",
        f"<|channel|>commentary<|message|>First.{NEXT}{ANALYSIS}a{NEXT}{FINAL}42",
        ("a", "First.\n\n42"),
    ),
    (HARMONY, "", f"{ANALYSIS}a{NEXT}<|channel|>commentary to=python code<|message|>1+1", ("a\n\n1+1", "")),
    (HARMONY, "", " to=browser.open<|channel|>commentary<|message|>{}", ("{}", "")),
    (HARMONY, "", f"<|channel|>commentary to=assistant{FINAL}42", ("", "42")),
    (
        HARMONY,
        "",
        "<|channel|> analysis<|message|> a<|end|><|start|> assistant<|channel|> final<|message|> 4",
        ("a", "4"),
    ),
    (HARMONY, "", f"{FINAL}It ends with <|end|> and so on.", ("", "It ends with <|end|> and so on.")),
    (HARMONY, "", f"{ANALYSIS}a{NEXT}<|channel|>fin", ("a", "")),
    (HARMONY, "", "today", ("", "today")),
    (HARMONY, "", "to=5 sets the end, you see.", ("", "to=5 sets the end, you see.")),
    (HARMONY, "", f"{ANALYSIS}a{NEXT}It is 42, I think.", ("a", "It is 42, I think.")),
    (HARMONY, "", f"{ANALYSIS}a{NEXT}{'x' * 220}<|message|>y", ("a", f"{'x' * 220}<|message|>y")),
    (APRIEL, "", f"{APRIEL.opening}\n{APRIEL.opening} plan", ("plan", "")),
    (GEMMA, "", "<|channel>thought\nplan\n<channel|>42", ("plan", "42")),
    (GEMMA, "<|channel>thought\n<channel|>", "42<channel|>", ("", "42")),
    (GEMMA, "", "<|channel>thought\nplan\n<channel|>42\n<|channel>thought\n<channel|>", ("plan", "42")),
    (APRIEL, "", "plan\n[BEGIN FINAL RESPONSE]\n42\n[END FINAL RESPONSE]\n", ("plan", "42")),
    (
        FORMATS["Granite 3"],
        "",
        "<think>plan</think><response>a </response> b</response>",
        ("plan", "a </response> b"),
    ),
]
# What these models write, where their template does not print it back, or a reply ends in markers.
WRITTEN = {
    "Apriel-1.6-15b-Thinker-fixed": "{}\n[BEGIN FINAL RESPONSE]\n{}",
    "Apertus-8B-Instruct": "<|inner_prefix|>{}<|inner_suffix|>{}",
    "Cohere2MoE": "{}<|END_THINKING|><|START_TEXT|>{}<|END_TEXT|>",
    "CohereForAI-c4ai-command-r7b-12-2024-tool_use": (
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>"
    ),
    "Kimi-K3": (
        "{}<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|><|close|>message<|sep|>"
    ),
    "google-gemma-4-31B-it": "<|channel>thought\n{}\n<channel|>{}",
    "ibm-granite-granite-3.3-2B-Instruct": "<think>{}</think><response>{}</response>",
    "mistralai-Ministral-3-14B-Reasoning-2512": "[THINK]{}[/THINK]{}",
    "tencent-Hy3": "{}</think:opensource>{}",
    "thinkingmachines-Inkling": (
        "<|content_thinking|>{}<|end_message|><|message_model|><|content_text|>{}<|end_message|>"
    ),
    "unsloth-Apriel-1.5": (
        "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]"
    ),
}
THOUGHT, ANSWER = "I weigh <this>.\n\nThen that.", "It is 42.\n\n    code < 1"


def split(format, prompt_end, pieces, **begun):
    splitter = ReasoningSplitter(format, prompt_end, **begun)
    parts = [*map(splitter.feed, pieces), splitter.finish()]
    return tuple("".join(column) for column in zip(*parts, strict=True))


@pytest.mark.parametrize(("format", "prompt_end", "text", "expected"), CASES)
@given(cuts=st.sets(st.integers(1, 160)))
def test_however_the_stream_is_cut(format, prompt_end, text, expected, cuts):
    bounds = [0, *sorted(cuts), None]
    assert split(format, prompt_end, map(lambda a, b: text[a:b], bounds, bounds[1:])) == expected


def test_reasoning_streams_before_its_block_closes():
    splitter = ReasoningSplitter(THINK, "<think>")
    assert [splitter.feed("plan</th"), splitter.feed("ink>42")] == [("plan", ""), ("", "42")]


def test_a_continued_answer_repeats_nothing():
    assert split(THINK, "", [" b"], answer="<") == ("", " b")


def test_every_template_has_its_reasoning_split_cleanly(upstream):
    """What a model writes is taken from its template, which prints a finished reply with its reasoning."""
    checked = set()
    for path in sorted((upstream / "templates").glob("*.jinja")):
        source = path.read_text("utf-8")
        try:
            template = Template(source)
        except TemplateError:
            continue
        prompt = template.render([Segment("", "user", "Why?")], DATE, True, "high")
        if path.stem in WRITTEN:
            written = WRITTEN[path.stem].format(THOUGHT, ANSWER)
        elif THOUGHT in (finished := finished_chat(source)):
            after_question = prompt.partition("Why?")[2].rstrip()
            reply = finished.partition("Why?")[2]
            assert reply.startswith(after_question), path.stem
            written = reply.removeprefix(after_question).partition(ANSWER)[0] + ANSWER
        elif "<think>" in source:
            written = f"{'' if prompt.rstrip().endswith('<think>') else '<think>'}{THOUGHT}</think>{ANSWER}"
        else:
            continue
        format = formats_of(template.text)[0]
        assert split(format, prompt, written) == (THOUGHT, ANSWER), path.stem
        assert split(format, prompt, [format.written(prompt, THOUGHT, ANSWER)]) == (THOUGHT, ANSWER), (
            path.stem
        )
        checked.add(path.stem)
    assert checked >= WRITTEN.keys()
    assert len(checked) >= 48


def finished_chat(source):
    reply = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), THOUGHT)
    messages = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": ANSWER, **reply}]
    try:
        return Sandbox(source, bos_token="", eos_token="").render(
            messages=messages, enable_thinking=True, thinking=True, strftime_now=datetime.now().strftime
        )
    except TemplateError:
        return ""
