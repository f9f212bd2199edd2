"""Finding a model's prediction heads: in its own file, or in an `mtp-` file beside it."""

from pathlib import Path

from engine.errors import ModelError
from engine.files import heads_named_for
from engine.native.header import Header, read_header

ASSISTANT = "gemma4-assistant"
# By a model's architecture, that of its heads. llama.cpp ends the process on heads that it does not expect,
# so only those that have been run are listed.
_ARCHITECTURES = {"qwen35": "qwen35", "qwen35moe": "qwen35moe", "gemma4": ASSISTANT}


def heads_of(model: Path) -> Path | None:
    """The file that holds them. Its header must agree with the model's, and not only its name."""
    if read_header(model).architecture not in _ARCHITECTURES:
        return None
    sizes = {path.name: path.stat().st_size for path in model.parent.glob("*.gguf") if path.is_file()}
    candidates = [model, *map(model.with_name, heads_named_for(model.name, sizes))]
    return next((path for path in candidates if _fits(path, read_header(model))), None)


def _fits(path: Path, model: Header) -> bool:
    try:
        heads = read_header(path)
    except ModelError:
        return False
    if heads.architecture != _ARCHITECTURES[model.architecture]:
        return False
    if heads.vocabulary_size != model.vocabulary_size:
        return False
    if heads.architecture == ASSISTANT:  # it reads the model's KV cache
        kv_shape = ("attention.key_length", "attention.key_length_swa", "attention.sliding_window")
        has_width = heads.number("embedding_length_out") == model.number("embedding_length")
        return has_width and all(heads.number(key) == model.number(key) for key in kv_shape)
    has_width = heads.number("embedding_length") == model.number("embedding_length")
    has_tensors = f"blk.{model.model_blocks}.nextn.eh_proj.weight" in heads.tensor_bytes
    return has_width and has_tensors and heads.number("nextn_predict_layers") == 1
