"""A BERT encoder's safetensors as a GGUF file."""

import json
from pathlib import Path

import gguf
from safetensors.numpy import load_file

FILES = ("config.json", "vocab.txt", "model.safetensors")

_Q8 = gguf.GGMLQuantizationType.Q8_0
_UNUSED = ("pooler.", "embeddings.position_ids")


def convert_bert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    layers = config["num_hidden_layers"]
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(layers)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_token_type_count(config["type_vocab_size"])
    _add_tokenizer(writer, (source / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n"))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    for key, tensor in load_file(source / "model.safetensors").items():
        if key.startswith(_UNUSED):
            continue
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        assert name is not None
        if tensor.ndim == 2 and name.startswith(("blk.", "token_embd.")):
            writer.add_tensor(name, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, pieces: list[str]) -> None:
    """WordPiece marks the pieces that go on with a word, and llama.cpp those that begin one."""
    control = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
    writer.add_tokenizer_model("bert")
    writer.add_token_list(
        [
            piece if piece in control else piece[2:] if piece.startswith("##") else f"▁{piece}"
            for piece in pieces
        ]
    )
    writer.add_token_types(
        [gguf.TokenType.CONTROL if piece in control else gguf.TokenType.NORMAL for piece in pieces]
    )
    writer.add_bos_token_id(pieces.index("[CLS]"))
    writer.add_eos_token_id(pieces.index("[SEP]"))
    writer.add_sep_token_id(pieces.index("[SEP]"))
    writer.add_unk_token_id(pieces.index("[UNK]"))
    writer.add_pad_token_id(pieces.index("[PAD]"))
    writer.add_mask_token_id(pieces.index("[MASK]"))
