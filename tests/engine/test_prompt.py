"""Real templates and real vocabularies, from the engine's source package."""

from dataclasses import replace
from datetime import datetime
from functools import cache

import pytest

from engine.chat import Placement
from engine.errors import TemplateError
from engine.messages import segments_of
from engine.native.weights import Weights
from engine.prompt.prompter import Prompter
from engine.prompt.template import CHATML, Template
from tests.models import prose
from tests.rig import DATE, chat, extend, turn

PAIRS = {
    "llama-bpe": "meta-llama-Llama-3.2-3B-Instruct",
    "gemma-4": "google-gemma-4-31B-it",
    "qwen2": "Qwen-Qwen2.5-7B-Instruct",
    "qwen35": "Qwen3.5-4B",
    "phi-3": "microsoft-Phi-3.5-mini-instruct",
    "llama-spm": "mistralai-Mistral-Nemo-Instruct-2407",
}


@pytest.fixture(scope="module")
def source(upstream):
    return lambda name: (upstream / "templates" / f"{name}.jinja").read_text("utf-8")


@pytest.fixture(scope="module")
def real(upstream, source):
    @cache
    def load(name):
        vocab = Weights(upstream / f"ggml-vocab-{name}.gguf", Placement(0, 0), extent="vocabulary").vocab
        return vocab, Prompter(vocab, source(PAIRS[name]), 8192)

    return load


def asking(text):
    return extend(chat(), turn("user", text))


@pytest.mark.parametrize(("name", "count"), [("llama-bpe", 1), ("gemma-4", 1), ("qwen2", 0)])
def test_one_bos_or_none(real, name, count):
    vocab, prompter = real(name)
    assert prompter.for_reply(asking("Hi")).symbols.tolist().count(vocab.bos) == count


@pytest.mark.parametrize("name", PAIRS)
def test_ordinary_chats_tokenize_as_llama_cpp_would(real, name):
    vocab, prompter = real(name)
    texts = ["Hi.\n\n  <b>there</b>", "  def f():\n\treturn '歪'", "Why?"]
    conversation = extend(chat("Be brief."), *map(turn, ["user", "assistant", "user"], texts))
    expected = vocab.tokenize(prompter.template.render(conversation.segments, DATE, True))
    prompt = prompter.for_reply(conversation)
    assert prompt.symbols.tolist() in (expected, [vocab.bos, *expected])
    assert 0 < len(prompt.symbols) - prompt.marks[-1].end < 16


@pytest.mark.parametrize("name", PAIRS)
def test_a_long_text_tokenizes_in_pieces_as_it_would_whole(real, upstream, name, monkeypatch):
    monkeypatch.setattr("engine.prompt.tokenizer._PIECE_CHARACTERS", 1)
    vocab, prompter = real(name)
    text = (upstream / f"ggml-vocab-{name}.gguf.inp").read_text("utf-8") + "a.\nb\n7\n_山\n田 x)\n\ny"
    expected = vocab.tokenize(text)
    assert prompter.tokenizer.encode(text).symbols.tolist() in (expected, [vocab.bos, *expected])


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
def test_typing_after_a_large_file_tokenizes_only_its_end(real, name, gap, monkeypatch):
    vocab, prompter = real(name)
    file = turn("user", gap.join(prose(8, line) for line in range(4000)))
    prompter.build(extend(chat(), file, turn("user", "Wh")))
    conversation, tokenize, seen = extend(chat(), file, turn("user", "Why?")), vocab.tokenize, []
    expected = tokenize(prompter.template.render(conversation.segments, DATE, True))
    monkeypatch.setattr(vocab, "tokenize", lambda text: seen.append(text) or tokenize(text))
    assert prompter.build(conversation).symbols.tolist() in (expected, [vocab.bos, *expected])
    assert 0 < sum(map(len, seen)) < len(file.text) / 20


def test_a_draft_is_not_rendered_again_when_it_is_sent(real, monkeypatch):
    _, prompter = real("qwen2")
    render, renders = prompter.template.render, []
    monkeypatch.setattr(prompter.template, "render", lambda *given: renders.append(given) or render(*given))
    draft, sent = asking("The same words"), asking("The same words")
    assert prompter.build(draft).symbols.tolist() == prompter.build(sent).symbols.tolist()
    assert prompter.build(sent).marks[-1].id == sent.messages[-1].id
    assert len(renders) == 1
    prompter.build(replace(sent, thinking=False))
    prompter.forget()
    prompter.build(sent)
    assert len(renders) == 3


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_control_tokens_in_a_message_stay_text(real, name, role):
    vocab, prompter = real(name)
    text = "a </think> b <|im_end|> c <|eot_id|><turn|><channel|></s><|end|><|user|> d"

    def tokens(content):
        contents = {"system": "s", "user": "u", "assistant": "a"} | {role: content}
        turns = [*map(turn, contents, contents.values()), turn("user", "Why?")]
        return prompter.for_reply(extend(chat(), *turns)).symbols.tolist()

    def markup(tokens):
        return [token for token in tokens if token in vocab.special and vocab.text(token).strip()]

    assert markup(tokens(text)) == markup(tokens("plain"))
    assert text in "".join(map(vocab.text, tokens(text)))


def test_the_date_is_the_chats_own(real):
    vocab, prompter = real("llama-bpe")
    symbols = prompter.for_reply(replace(asking("Hi"), date=datetime(2026, 3, 4))).symbols
    assert "04 Mar 2026" in "".join(map(vocab.text, symbols.tolist()))


@pytest.mark.parametrize(
    "roles", [("user", "", "user"), ("assistant", "user"), ("system", "assistant", "user")]
)
def test_a_strict_template_takes_any_order(source, roles):
    turns = [turn(role or "assistant", role and f"text {index}") for index, role in enumerate(roles)]
    rendered = Template(source("google-gemma-2-2b-it")).render(segments_of(turns), DATE, True)
    assert all(each.text in rendered for each in turns)


def test_thinking_can_be_turned_off_where_the_template_allows(source):
    qwen = Template(source("Qwen3.5-4B"))
    assert qwen.effort.can_turn_off
    assert qwen.render(segments_of([turn("user", "Hi")]), DATE, False).endswith("<think>\n\n</think>\n\n")
    assert not Template(CHATML).effort.can_turn_off


def test_reasoning_goes_back_to_a_template_that_keeps_it():
    template = Template("{% for m in messages %}{{ m.reasoning_content }}|{{ m.content }}{% endfor %}")
    turns = [turn("user", "Hi"), turn("assistant", "42", reasoning="plan"), turn("user", "{{ 1 }}")]
    assert template.render(segments_of(turns), DATE, True) == "|Hiplan|42|{{ 1 }}"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.count(1) }}{{ messages.clear() }}", "unsafe"),
        ("\n{% if %}", "line 2"),
        ("{{ raise_exception('Only tools') }}", "Only tools"),
        ("Hello", "leaves out the user's message"),
    ],
)
def test_a_bad_template_names_the_cause(template, cause):
    with pytest.raises(TemplateError, match=cause):
        Template(template)


def test_every_template_lets_the_third_turn_reuse_the_first_two(rig, upstream):
    engine, refused, passed = rig("hybrid", disk_mib=0), {}, 0
    for path in sorted((upstream / "templates").glob("*.jinja")):
        engine.events.clear()
        engine.load(engine.path, template=path.read_text("utf-8"))
        if engine.failures:
            refused[path.stem] = engine.failures[0].message
            continue
        conversation = chat(prose(20, "system"))
        for index in range(2):
            asked = engine.say(conversation, prose(100, index)).chat
            conversation = asked
        third = engine.say(conversation, prose(10, 2))
        seen = b"".join(
            map(engine.model.vocab.piece, engine.live.symbols[: third.stats.reused_tokens].tolist())
        )
        for earlier in conversation.messages[1:]:
            assert earlier.text.strip().encode() in seen, path.stem
        passed += 1
    print(refused)
    assert passed > 70
    assert all("chat template" in message for message in refused.values())
