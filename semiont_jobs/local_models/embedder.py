"""A sentence embedder in ONNX, on the processor."""

import functools
import json
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from semiont_jobs.inference.client import Profile, Reply, Request
from semiont_jobs.inference.embedders import MULTILINGUAL_EMBEDDER
from semiont_jobs.local_models.hub import fetch
from semiont_jobs.local_models.sessions import built_graph, open_session, usable_cores
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.threads import abandonable

TRAINED_TOKENS = 256
"""The most tokens to embed. Sentence models accept more than they learned on, and do worse with it."""

_loading = threading.Lock()


class Embedder:
    def __init__(self, model: str) -> None:
        has_graph = f"local:{model}" != MULTILINGUAL_EMBEDDER
        if has_graph:
            stated = json.loads(fetch(model, "tokenizer_config.json").read_bytes()).get("model_max_length")
        else:
            stated = json.loads(fetch(model, "sentence_bert_config.json").read_bytes()).get("max_seq_length")
        self.limit = min(TRAINED_TOKENS, stated or TRAINED_TOKENS)
        # The file's own settings would cut every text at 128 tokens, and pad it to as many.
        self._tokenizer = Tokenizer.from_file(str(fetch(model, "tokenizer.json")))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._session = open_session(
            fetch(model, "onnx/model_quantized.onnx") if has_graph else built_graph(model)
        )

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def embed(self, texts: Sequence[str]) -> Reply:
        """Embed the texts one at a time: in a quantised model, a batch would change each vector."""
        encoded = [self._tokenizer.encode(text).ids[: self.limit] for text in texts]
        return Reply("", "end", Tokens(sum(map(len, encoded)), 0), [self._vector(ids) for ids in encoded])

    def _vector(self, tokens: list[int]) -> Any:
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        inputs |= {"ids": ids, "positions": np.arange(len(tokens), dtype=np.int64)[None]}
        wanted = {one.name: inputs[one.name] for one in self._session.get_inputs()}
        return self._session.run(None, wanted)[0][0].mean(axis=0)


def embedder(model: str) -> Embedder:
    with _loading:
        return _loaded(model)


_loaded = functools.cache(Embedder)


class Client:
    def __init__(self, model: ModelName) -> None:
        self._name = model.name

    async def profile(self) -> Profile:
        loaded = await abandonable(lambda: embedder(self._name))
        return Profile(loaded.limit, 0, usable_cores(), count_tokens=loaded.count)

    async def complete(self, request: Request) -> Reply:
        return await abandonable(lambda: embedder(self._name).embed(request.texts))

    async def close(self) -> None:
        """Do nothing, since the embedder stays loaded for the next job."""
