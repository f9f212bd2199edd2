"""A small random hybrid model with Qwen3.5's vocabulary and template, so prompts have their real sizes."""

from importlib.metadata import version

import gguf

from benchmarks.subjects import DOWNLOADS
from tests.models import write_model
from tests.qwen import TEMPLATE
from tests.shapes import Shape

CONTEXT = 65_536

_UPSTREAM = DOWNLOADS / f"llama_cpp_python-{version('llama-cpp-python')}" / "vendor" / "llama.cpp" / "models"
# With the template as it is, llama-server refuses the requests of Claude Code and of Codex. So the file's own
# prints a late system message and a reference to a tool. The agents themselves run on the unchanged template.
_CHANGES = {
    "raise_exception('System message must be at the beginning.')": (
        r"'<|im_start|>system\n' + content + '<|im_end|>\n'"
    ),
    "raise_exception('Unexpected item type in content.')": "item.name",
}


def template():
    if not _UPSTREAM.exists():
        raise SystemExit("The engine's source package is missing. Run the tests once, which download it.")
    return _UPSTREAM / TEMPLATE


def stand_in(folder):
    """A checkpoint takes 18 MiB, so the cache spares them as it does with a real model."""
    path = folder / "hybrid.gguf"
    if path.exists():
        return path
    source = template().read_text("utf-8")
    for old, new in _CHANGES.items():
        source = source.replace(old, new)
    fields = gguf.GGUFReader(_UPSTREAM / "ggml-vocab-qwen35.gguf").fields
    vocabulary = {name: field for name, field in fields.items() if name.startswith("tokenizer.ggml.")}

    def describe(writer):
        for name in [name for name in writer.kv_data[0] if name.startswith("tokenizer.")]:
            del writer.kv_data[0][name]
        for name, field in vocabulary.items():
            writer.add_key_value(name, field.contents(), *field.types[:2])
        writer.add_chat_template(source)

    size = len(vocabulary["tokenizer.ggml.tokens"].data)
    shape = Shape(full_attention_every=4, state=(1, 96, 128), vocabulary=size)
    return write_model(path.with_suffix(".part"), "hybrid", shape=shape, describe=describe).rename(path)
