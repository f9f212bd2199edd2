"""Run the installed build of the engine on a tiny model: on the CPU, and on the card if it finds one.

A build for another processor starts without complaint, and dies only when it computes. This runs before
Branchline's other libraries are installed, so it writes its model itself.
"""

import ctypes
import math
import struct
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).resolve().parent.parent))

import engine.native  # noqa: F401  (it readies the process for the library)

WIDTH = 256  # of every tensor, and the size of the vocabulary
BATCH_TOKENS = 32
_F32 = 0
_Q4_K = 12
_Q4_K_ROW_BYTES = 144
_NUMBERS = {
    "llama.block_count": 1,
    "llama.context_length": 256,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": WIDTH,
    "llama.attention.head_count": 4,
    "llama.vocab_size": WIDTH,
}
_NORMS = ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")
_MATRICES = (
    "token_embd",
    *(
        f"blk.0.{name}"
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    ),
)


def tiny_model() -> bytes:
    """A GGUF file whose weights are all zero. They are quantized, as a real model's are."""
    values = [_text(key) + struct.pack("<II", 4, number) for key, number in _NUMBERS.items()]
    values.append(_text("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", 6, 1e-5))
    values.append(_text("general.architecture") + struct.pack("<I", 8) + _text("llama"))
    values.append(_text("tokenizer.ggml.model") + struct.pack("<I", 8) + _text("none"))
    tensors = []
    offset = 0
    for name in _NORMS:
        tensors.append(_text(f"{name}.weight") + struct.pack("<IQIQ", 1, WIDTH, _F32, offset))
        offset += 4 * WIDTH
    for name in _MATRICES:
        tensors.append(_text(f"{name}.weight") + struct.pack("<IQQIQ", 2, WIDTH, WIDTH, _Q4_K, offset))
        offset += _Q4_K_ROW_BYTES * WIDTH
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(values)) + b"".join(values + tensors)
    return header + bytes(-len(header) % 32 + offset)


def run(path: Path, on_card: bool) -> None:
    """Reading and writing go through different code, so it does both."""
    import llama_cpp as ll

    where = "card" if on_card else "CPU"
    model_params = ll.llama_model_default_params()
    model_params.n_gpu_layers = 99 if on_card else 0
    model = ll.llama_model_load_from_file(bytes(path), model_params)
    context_params = ll.llama_context_default_params()
    context_params.op_offload = on_card
    context_params.n_threads = context_params.n_threads_batch = 1
    context = ll.llama_init_from_model(model, context_params) if model else None
    if not model or not context:
        sys.exit(f"it could not load a model on the {where}")
    for count in (BATCH_TOKENS, 1):
        tokens = (ctypes.c_int32 * count)()
        failed = ll.llama_decode(context, ll.llama_batch_get_one(tokens, count))
        if failed or not math.isfinite(ll.llama_get_logits_ith(context, -1)[0]):
            sys.exit(f"it could not compute on the {where}")
    ll.llama_free(context)
    ll.llama_model_free(model)
    print(f"It ran on the {where}.", flush=True)


def main() -> None:
    import llama_cpp as ll

    ll.llama_backend_init()
    with TemporaryDirectory() as folder:
        path = Path(folder, "trial.gguf")
        path.write_bytes(tiny_model())
        run(path, on_card=False)
        if ll.llama_supports_gpu_offload():
            run(path, on_card=True)


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


if __name__ == "__main__":
    main()
