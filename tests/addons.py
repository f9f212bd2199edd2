"""Small random projectors, adapters and images for the small random models."""

import io
import json
import os

import gguf
import numpy as np
from PIL import Image

from tests.models import write_gguf, write_model
from tests.shapes import REAL_SHAPES, TINY

WIDTH, PATCH, SIDE = 32, 14, 224


def picture(seed, side=SIDE):
    pixels, file = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8), io.BytesIO()
    Image.fromarray(pixels).resize((side, side)).save(file, "PNG")
    return file.getvalue()


def _write(writer, shapes, seed=0):
    rng = np.random.default_rng(seed)
    for name, shape in shapes.items():
        data = rng.standard_normal(shape, np.float32) * np.float32(np.prod(shape[1:]) ** -0.5)
        writer.add_tensor(name, data)
    write_gguf(writer)


def write_projector(path, kind, model_width=TINY.width):
    """gemma3 reads an image all at once; qwen2vl_merger gives it fewer positions than cells."""
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_type("mmproj")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(kind)
    writer.add_vision_projection_dim(model_width)
    writer.add_vision_image_size(SIDE)
    writer.add_vision_patch_size(PATCH)
    writer.add_vision_embedding_length(WIDTH)
    writer.add_vision_feed_forward_length(2 * WIDTH)
    writer.add_vision_block_count(1)
    writer.add_vision_head_count(2)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    linear = {f"v.blk.0.attn_{part}": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
    linear |= {"v.blk.0.ffn_up": (2 * WIDTH, WIDTH), "v.blk.0.ffn_down": (WIDTH, 2 * WIDTH)}
    linear |= dict.fromkeys(("v.blk.0.ln1", "v.blk.0.ln2", "v.post_ln"), (WIDTH,))
    shapes = {"v.patch_embd.weight": (WIDTH, 3, PATCH, PATCH)}
    if kind == "gemma3":
        shapes["v.position_embd.weight"] = ((SIDE // PATCH) ** 2, WIDTH)
        shapes |= {"mm.input_projection.weight": (WIDTH, model_width), "mm.soft_emb_norm.weight": (WIDTH,)}
    else:
        shapes["v.patch_embd.weight.1"] = shapes["v.patch_embd.weight"]
        linear |= {"mm.0": (4 * WIDTH, 4 * WIDTH), "mm.2": (model_width, 4 * WIDTH)}
    for name, shape in linear.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    _write(writer, shapes)
    return path


def write_hollow_model(folder, name):
    """A file of real shape with no data, and a projector beside it that is as large as Qwen3.5's."""
    family, shape = REAL_SHAPES[name]
    folder.mkdir(exist_ok=True)
    kind = "qwen2vl_merger" if family == "hybrid" else "gemma3"
    os.truncate(write_projector(folder / "mmproj-F16.gguf", kind, shape.width), 876 * 2**20)
    return write_model(folder / f"{name}.gguf", family, shape=shape, hollow=True)


def write_lora(path, architecture="llama", seed=0):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 4)
    _write(
        writer,
        {"blk.0.ffn_up.weight.lora_a": (4, TINY.width), "blk.0.ffn_up.weight.lora_b": (TINY.ffn, 4)},
        seed,
    )
    return str(path)


def write_control_vector(path, width=TINY.width):
    _write(gguf.GGUFWriter(path, "controlvector"), {"direction.1": (width,), "direction.2": (width,)})
    return str(path)


def put_in_ollama(home, name):
    """Writes the manifest of `name`:8b, and returns where its model belongs."""
    store = home / ".ollama" / "models"
    manifest = store / "manifests" / "registry" / "library" / name / "8b"
    for folder in (manifest.parent, store / "blobs"):
        folder.mkdir(parents=True, exist_ok=True)
    layers = [{"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{name}"}]
    manifest.write_text(json.dumps({"layers": layers}))
    return store / "blobs" / f"sha256-{name}"
