"""The default embedder: a multilingual MiniLM, run on the CPU by CTranslate2, without torch."""

import json
import os
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from langchain_core.embeddings import Embeddings
from tokenizers import Tokenizer

from memory_tools.base.errors import ModelError, describe
from memory_tools.base.limits import batches
from memory_tools.models.local.cores import allowed_cores
from memory_tools.models.local.downloads import Fetch, Hub, Published, cached, read_tensors
from memory_tools.store.embedder import Tokens

PUBLISHED = Published(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    0.7e9,
)
_MAX_TOKENS = 128  # what the model was trained on
_BATCH = 8


class MiniLM(Embeddings):
    def __init__(self, folder: Path) -> None:
        threads = 0 if "OMP_NUM_THREADS" in os.environ else min(allowed_cores(), 4)  # 0 heeds it
        with ThreadPoolExecutor() as meanwhile:  # each takes most of a second
            encoder = meanwhile.submit(ctranslate2.Encoder, str(folder), intra_threads=threads)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._encoder = encoder.result()
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        # A turn embeds the user's message to choose memories, and again for the chat index.
        self._recent = lru_cache(maxsize=4)(lambda text: self._embed([text])[0])

    def embed_query(self, text: str) -> list[float]:
        return list(self._recent(text))

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self.embed_query, texts)) if len(texts) <= 3 else self._embed(texts)

    def token_vectors(self, texts: Iterable[str], budget: int) -> list[Tokens]:
        words, encoded = [], list[list[int]]()
        for text in texts:
            encoding = self._tokenizer.encode(text)
            if encoded and (budget := budget - len(encoding)) < 0:
                break
            spans = (encoding.word_to_chars(word or 0) for word in encoding.word_ids[1:-1])
            words.append([text[slice(*span or (0, 0))] for span in spans])
            encoded.append(encoding.ids)
        # The first and last tokens only mark the ends.
        return list(map(Tokens, words, (state[1:-1] for state in self._states(encoded))))

    def _embed(self, texts: list[str]) -> list[list[float]]:
        states = self._states([self._tokenizer.encode(text).ids for text in texts])
        means = (state.mean(axis=0) for state in states)
        return [(mean / np.linalg.norm(mean)).tolist() for mean in means]

    def _states(self, texts: list[list[int]]) -> list[Any]:
        """A vector for each token. Texts of like length go together, since padding takes time."""
        states: dict[int, Any] = {}
        for some in batches(sorted(range(len(texts)), key=lambda n: len(texts[n])), _BATCH):
            padded = np.array(
                self._encoder.forward_batch([texts[n] for n in some]).last_hidden_state
            )
            states |= {n: state[: len(texts[n])] for n, state in zip(some, padded, strict=True)}
        return [states[n] for n in range(len(texts))]


def load(cache_folder: Path, hub: Hub | None = None) -> MiniLM:
    folder = cache_folder / "multilingual-minilm-int8"
    return _opened(cached(folder, PUBLISHED, "the embedder", _convert, hub))


@cache
def _opened(folder: Path) -> MiniLM:
    try:
        return MiniLM(folder)
    except Exception as error:  # tokenizers raises a bare Exception
        raise ModelError(
            f"Cannot load the embedder: {describe(error)}. Delete {folder} to fetch it again."
        ) from error


def _convert(fetch: Fetch, folder: Path) -> None:
    """Describe the published BERT weights to CTranslate2, which stores them as 8-bit numbers."""
    config = json.loads(fetch("config.json").read_bytes())
    tokenizer = Tokenizer.from_file(shutil.copy(fetch("tokenizer.json"), str(folder)))
    weights = dict(read_tensors(fetch("model.safetensors")))

    def fill_linear(part: Any, *names: str) -> None:
        part.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        part.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def fill_norm(part: Any, block: str) -> None:
        part.gamma = weights[f"{block}.LayerNorm.weight"]
        part.beta = weights[f"{block}.LayerNorm.bias"]

    bert = transformer_spec.TransformerEncoderSpec(
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        activation=common_spec.Activation.GELU,
        pre_norm=False,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    bert.scale_embeddings = False
    for table, kind in zip(bert.embeddings, ("word", "token_type"), strict=True):
        table.weight = weights[f"embeddings.{kind}_embeddings.weight"]
    bert.position_encodings.encodings = weights["embeddings.position_embeddings.weight"]
    fill_norm(bert.layernorm_embedding, "embeddings")
    for number, layer in enumerate(bert.layer):
        block = f"encoder.layer.{number}"
        inputs, output = layer.self_attention.linear
        fill_linear(inputs, *(f"{block}.attention.self.{x}" for x in ("query", "key", "value")))
        fill_linear(output, f"{block}.attention.output.dense")
        fill_norm(layer.self_attention.layer_norm, f"{block}.attention.output")
        fill_linear(layer.ffn.linear_0, f"{block}.intermediate.dense")
        fill_linear(layer.ffn.linear_1, f"{block}.output.dense")
        fill_norm(layer.ffn.layer_norm, f"{block}.output")

    model = transformer_spec.TransformerEncoderModelSpec(bert)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.config.unk_token = "<unk>"
    # The weights have a few more rows than the tokenizer has tokens.
    rows = range(config["vocab_size"])
    model.register_vocabulary([tokenizer.id_to_token(row) or f"<unused{row}>" for row in rows])
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(folder))
