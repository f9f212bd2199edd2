"""How many of a public corpus's tool calls are parsed as expected.

    pip install --no-deps --target build/corpus canitoolcall==0.1.1
    python -m benchmarks.call_corpus build/corpus

The corpus holds raw replies without their templates, so each model's format is named here. A call that was
cut off does not count, as in a response that is not streamed.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.calls.formats import CALL_FORMATS
from engine.calls.parser import CallParser
from engine.chat import Chat
from engine.commands import Generate
from engine.events import Delta
from engine.messages import Message
from engine.output.formats import FORMATS, THINK
from engine.output.reasoning import ReasoningSplitter
from engine.output.stream import ReplyStream

# The first part of a model's name that fits gives its format for calls, and for reasoning.
_MODELS = {
    "DeepSeek-V3-": ("DeepSeek V3", THINK),
    "DeepSeek-V3.1": ("DeepSeek V3.1", THINK),
    "DeepSeek-V3.2": ("DeepSeek V3.2", THINK),
    "DeepSeek-V4.1": ("DeepSeek V4.1", THINK),
    "DeepSeek-V4": ("DeepSeek V4", THINK),
    "gemma-4": ("Gemma 4", FORMATS["Gemma 4"]),
    "GLM": ("GLM", THINK),
    "gpt-oss": ("Harmony", FORMATS["gpt-oss, LLM-jp"]),
    "Kimi-K3": ("Kimi K3", FORMATS["Kimi K3"]),
    "Kimi-K2": ("Kimi K2", THINK),
    "Llama-3": ("Llama 3", THINK),
    "Llama-4": ("Llama 4", THINK),
    "Mistral-7B": ("Mistral Nemo", THINK),
    "Magistral-Small-2506": ("Mistral", THINK),
    "mistralai": ("Mistral", FORMATS["Mistral"]),
    "Qwen3-Coder": ("Qwen XML", THINK),
    "Qwen3.": ("Qwen XML", THINK),
    "Qwen3-": ("Hermes", THINK),
}
Case = dict[str, Any]


def cases_in(folder: Path) -> Iterator[Case]:
    """Those that have an expected parse."""
    for family in sorted(folder.glob("**/fixtures/*/family.json")):
        models = json.loads(family.read_text("utf-8"))["reference_models"]
        prompts = {model["repo"]: model.get("default_generation_prompt") or "" for model in models}
        for path in sorted(family.parent.glob("*.jsonl")):
            for case in map(json.loads, path.read_text("utf-8").split("\n")[:-1]):
                if case.get("generation_prompt") is None:
                    case["generation_prompt"] = prompts.get(case["models"][0], "")
                if case.get("expected"):
                    yield case


def parse(case: Case, piece_bytes: int) -> tuple[str, str, list[tuple[str, object]]]:
    call_format, output_format = next(each for name, each in _MODELS.items() if name in case["models"][0])
    schemas = {tool["function"]["name"]: tool["function"].get("parameters") or {} for tool in case["tools"]}
    deltas: list[Delta] = []
    stream = ReplyStream(
        Generate("", Chat("", (), None)),
        Message.of("", "assistant", ""),
        ReasoningSplitter(output_format, case["generation_prompt"]),
        lambda prose: CallParser(CALL_FORMATS[call_format], schemas, prose) if schemas else None,
        deltas.append,
    )
    raw = case["raw_output"].encode()
    for start in range(0, len(raw), piece_bytes):
        stream.feed(raw[start : start + piece_bytes])
    stream.finish()
    pieces = defaultdict(list)
    for call in (call for delta in deltas for call in delta.calls):
        pieces[call.index].append(call)
    whole = [own for own in pieces.values() if own[-1].is_last]
    calls = [(own[0].name, _loaded("".join(each.arguments for each in own))) for own in whole]
    return stream.reasoning.strip(), stream.answer.strip(), calls


def passes(case: Case) -> bool:
    """However the text is cut up. Only white space around the reasoning and the answer is let off."""
    expected = case["expected"]
    calls = [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
    wanted = (
        (expected.get("reasoning_content") or "").strip(),
        (expected.get("content") or "").strip(),
        calls,
    )
    return all(_same(parse(case, piece_bytes), wanted) for piece_bytes in (1, 5, 1_000_000))


def _loaded(arguments: str) -> object:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _same(first: object, second: object) -> bool:
    """Python takes True for 1, so they are compared as JSON, in which 1 and 1.0 are the same."""
    texts = [json.dumps(each, sort_keys=True) for each in (first, second)]
    return len({json.dumps(json.loads(text, parse_int=float)) for text in texts}) == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    passed: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for case in cases_in(parser.parse_args().folder):
        total[case["family"]] += 1
        if passes(case):
            passed[case["family"]] += 1
        else:
            print("failed:", case["id"])
    for family in total:
        print(f"{family}: {passed[family]} of {total[family]}")
    print(f"all: {passed.total()} of {total.total()} ({passed.total() / total.total():.1%})")


if __name__ == "__main__":
    main()
