"""Turns the published SmolLM3 weights into the GGUF file that llama.cpp runs, without torch."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from memory_tools.base import progress
from memory_tools.models.local.downloads import Fetch, Published, read_tensors

PUBLISHED = Published("HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79", 8.2e9)


def convert(fetch: Fetch, folder: Path) -> None:
    config = json.loads(fetch("config.json").read_bytes())
    writer = gguf.GGUFWriter(folder / "model.gguf", arch="smollm3", use_temp_file=False)
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, json.loads(fetch("tokenizer.json").read_bytes()))
    writer.add_chat_template(fetch("chat_template.jinja").read_text("utf-8"))

    file_of = json.loads(fetch("model.safetensors.index.json").read_bytes())["weight_map"]
    tensors = chain(*(read_tensors(fetch(name)) for name in sorted(set(file_of.values()))))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    report = progress.reporter()
    for done, (name, weights) in enumerate(tensors, start=1):
        kind = gguf.GGMLQuantizationType[_precision(name, weights)]
        packed = gguf.quantize(_in_rotary_order(name, weights, config), kind)
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", packed, raw_dtype=kind)
        report("Converting the chat model (1.9 GB)", done / len(file_of))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _precision(name: str, weights: NDArray[np.float32]) -> str:
    """Four bits, but eight for the table of tokens, which is also the last layer."""
    if weights.ndim == 1:
        return "F32"
    return "Q8_0" if "embed_tokens" in name else "Q4_0"


def _in_rotary_order(
    name: str, weights: NDArray[np.float32], config: dict[str, Any]
) -> NDArray[np.float32]:
    """Each head's two rotary halves are stored apart; llama.cpp wants them interleaved."""
    if not name.endswith(("q_proj.weight", "k_proj.weight")):
        return weights
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    return weights.reshape(-1, 2, half, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    kinds = [gguf.TokenType.NORMAL] * len(ids)
    for token in added:  # one that is not special, such as <think>, must show in the output
        kinds[token["id"]] = gguf.TokenType["CONTROL" if token["special"] else "USER_DEFINED"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
