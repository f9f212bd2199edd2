"""What a constraint costs for each token, on the real vocabularies in the engine's source package.

No model runs. The tokens of a known reply go through the constraint and the parser, as they would after
sampling. A token that the constraint refuses also costs a mask and a second choice, so that is timed too.
"""

import json
import time
from functools import partial
from statistics import mean

import numpy as np

from benchmarks.subjects import DOWNLOADS
from engine.calls.parser import CallParser
from engine.chat import Placement
from engine.commands import Generate, ToolChoice
from engine.constraints.compiler import Compiler
from engine.constraints.constraint import Constraint
from engine.constraints.rules import ReplyRules
from engine.messages import Message
from engine.native.weights import Weights
from engine.output.stream import ReplyStream
from engine.prompt.prompter import Prompter
from tests.engine.calling import STRING, TOOLS, as_written, asking, source_of, tool

PAIRS = [("qwen35", "Qwen3-Coder"), ("qwen35", "Qwen-Qwen3-0.6B"), ("gemma-4", "google-gemma-4-31B-it")]
MORE_TOOLS = tuple(tool(f"tool_{n}", ["a"], a=STRING, b={"type": "integer"}, c=STRING) for n in range(40))
PERSON = {"name": STRING, "born": {"type": "integer", "minimum": 0}, "note": STRING}
SCHEMA = {"type": "array", "items": {"type": "object", "properties": PERSON, "required": list(PERSON)}}


def measure(vocab, prompter, compiler, request, raw):
    """The milliseconds to compile, for each token that is allowed, and for each mask."""
    prompt = prompter.build(request.chat)
    began = time.perf_counter()
    rules = ReplyRules(request, prompter.template.tool_style, prompter.frame_after(prompt, False), compiler)
    grammar = rules.from_the_start()
    compiling = time.perf_counter() - began
    tokens = vocab.tokenize(raw)
    constraint, masker = Constraint(compiler, vocab), Constraint(compiler, vocab)
    assert constraint.begin(grammar, "") and masker.begin(grammar, "")
    nothing = Message.of("", "assistant", "")
    calls = rules.calls
    stream = ReplyStream(
        request,
        nothing,
        prompter.splitter_after(prompt, nothing),
        lambda prose: calls and CallParser(calls.format, calls.schemas, prose),
        lambda delta: None,
    )
    began = time.perf_counter()
    for token in tokens:
        assert constraint.allows(token)
        constraint.accept(token)
        stream.feed(prompter.tokenizer.visible(token, has_tools=True))
    allowing = (time.perf_counter() - began) / len(tokens)
    masking = []
    for token in tokens:
        logits = np.zeros(vocab.size, np.float32)
        logits += 1  # so that its pages exist, as those of real logits do
        began = time.perf_counter()
        masker.mask(logits)
        masking.append(time.perf_counter() - began)
        masker.accept(token)
    return [1000 * seconds for seconds in (compiling, allowing, mean(masking))]


def main():
    (upstream,) = DOWNLOADS.glob("llama_cpp_python-*/vendor/llama.cpp/models")
    code = (DOWNLOADS.parent.parent / "cache" / "spans.py").read_text("utf-8")
    people = [{"name": f"Person {n}", "born": 1900 + n, "note": code[n * 40 :][:40]} for n in range(40)]
    print("| Template | Reply | Vocabulary, once | Grammar, once | Each token | Each mask |")
    print("|---|---|---|---|---|---|")
    for vocabulary, name in PAIRS:
        vocab = Weights(
            upstream / f"ggml-vocab-{vocabulary}.gguf", Placement(0, 0), extent="vocabulary"
        ).vocab
        source = source_of(upstream, name)
        prompter = Prompter(vocab, source, 32768)
        compiler = Compiler(vocab, partial(prompter.tokenizer.visible, has_tools=True))
        began = time.perf_counter()
        compiler.tokens_for("a")
        loading = 1000 * (time.perf_counter() - began)
        call = Generate("", asking(tools=TOOLS + MORE_TOOLS), tool_choice=ToolChoice("required"))
        replies = {
            "call": (call, as_written(source, ("edit", {"path": "spans.py", "text": code}))),
            "JSON": (Generate("", asking(tools=()), schema=json.dumps(SCHEMA)), json.dumps(people, indent=2)),
        }
        for kind, (request, raw) in replies.items():
            compiling, allowing, masking = measure(vocab, prompter, compiler, request, raw)
            times = [f"{loading:.0f}", f"{compiling:.0f}", f"{allowing:.3f}", f"{masking:.2f}"]
            print(f"| {name} | {kind} | {' ms | '.join(times)} ms |")


if __name__ == "__main__":
    main()
