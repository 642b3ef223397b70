"""A SmolLM2 checkpoint to a Q8_0 GGUF, without PyTorch. Slow to import: load it on first use."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open


def convert(checkpoint: Path, target: Path) -> None:
    config = _read(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        writer.add_name(target.stem)
        _add_shape(writer, config)
        _add_tokenizer(writer, checkpoint, config)
        _add_tensors(writer, checkpoint, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(checkpoint / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = _read(checkpoint / "tokenizer_config.json")
    writer.add_chat_template(settings["chat_template"])


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    with safe_open(checkpoint / "model.safetensors", "numpy") as tensors:
        for key in tensors.keys():  # noqa: SIM118  (not a mapping)
            weight = tensors.get_tensor(key).astype(np.float32)
            if key.endswith("q_proj.weight"):
                weight = _interleave_rotary_pairs(weight, config["num_attention_heads"])
            if key.endswith("k_proj.weight"):
                weight = _interleave_rotary_pairs(weight, config["num_key_value_heads"])
            name = names[key.removesuffix(".weight")] + ".weight"
            if weight.ndim == 1:
                writer.add_tensor(name, weight)
            else:
                writer.add_tensor(name, gguf.quants.quantize(weight, q8), raw_dtype=q8)


def _interleave_rotary_pairs(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """The hub stores each head's rotary halves one after the other; llama.cpp wants pairs."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
