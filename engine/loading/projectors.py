"""Pairing a model with the projector that lets it see. Their headers must agree, not only their names."""

from pathlib import Path

from engine.chat import ModelOptions
from engine.errors import ModelError
from engine.files import projectors_named_for
from engine.native.header import Header, read_header

# Files of these older kinds state the width of the image encoder where the others state the model's.
_MISSTATING_KINDS = {"", "adapter", "ldp", "ldpv2", "mlp", "resampler"}
# Models of both families come in the same widths.
_FAMILIES = ("gemma", "qwen")


def projector_of(model: Path, options: ModelOptions) -> Path | None:
    """The one that was chosen, or else the best beside the model. It fits the model in either case."""
    if not options.images:
        return None
    if options.projector:
        candidates = [Path(options.projector)]
    else:
        beside = (path.name for path in model.parent.glob("*.gguf"))
        candidates = [model.with_name(name) for name in projectors_named_for(model.name, beside)]
    return next((path for path in candidates if not _mismatch(path, model)), None)


def projector_problem(model: Path, options: ModelOptions) -> str:
    """Why the projector that the user chose is not used, if it is not."""
    return _mismatch(Path(options.projector), model) if options.images and options.projector else ""


def _mismatch(path: Path, model_path: Path) -> str:
    try:
        projector = read_header(path)
    except ModelError as error:
        return str(error)
    if not projector.values.get("clip.has_vision_encoder"):
        return f"{path.name} is not a projector for images."
    if not _fits(projector, read_header(model_path)):
        return f"The projector {path.name} is for another model."
    return ""


def _fits(projector: Header, model: Header) -> bool:
    kind = str(
        projector.values.get("clip.projector_type") or projector.values.get("clip.vision.projector_type", "")
    )
    families = {
        family for family in _FAMILIES for name in (kind, model.architecture) if name.startswith(family)
    }
    if len(families) > 1:
        return False
    width = model.number("embedding_length")
    stated_width = projector.values.get("clip.vision.projection_dim", 0)
    if kind in _MISSTATING_KINDS or not stated_width:  # one of its last layers has a 32-bit bias that wide
        last_layers = (size for name, size in projector.tensor_bytes.items() if not name.startswith("v."))
        return 4 * width in last_layers
    return bool(stated_width == width)
