"""Turns the published SmolLM2 weights into the GGUF file that llama.cpp runs, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from memory_tools.base import progress
from memory_tools.models.local.downloads import Fetch

REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def convert(fetch: Fetch, folder: Path) -> None:
    config = json.loads(fetch("config.json").read_bytes())
    writer = gguf.GGUFWriter(folder / "model.gguf", arch="llama", use_temp_file=False)
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, json.loads(fetch("tokenizer.json").read_bytes()))
    writer.add_chat_template(
        json.loads(fetch("tokenizer_config.json").read_bytes())["chat_template"]
    )

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(fetch("model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Each head's two rotary halves are stored apart; llama.cpp wants them interleaved.
            by_half = weights.reshape(config["num_attention_heads"], 2, -1, weights.shape[1])
            weights = by_half.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        gguf_name = names[name.removesuffix(".weight")] + ".weight"
        writer.add_tensor(gguf_name, gguf.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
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
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The safetensors library cannot give NumPy these bfloat16 numbers, so we read the file."""
    report = progress.reporter()
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        data_start = file.tell()
        for done, (name, entry) in enumerate(header.items(), start=1):
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            # A bfloat16 is the upper half of a float32.
            bits = np.frombuffer(file.read(end - start), dtype="<u2").astype(np.uint32) << 16
            yield name, bits.view(np.float32).reshape(entry["shape"])
            report("Converting the chat model (1.8 GB)", done / len(header))
