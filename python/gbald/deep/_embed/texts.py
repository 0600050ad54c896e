"""Embedding texts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gbald._extras import require
from gbald.deep._embed.encoder import Encoder, by_position
from gbald.deep._embed.loading import NO_REMOTE_CODE, has_two_towers, loading
from gbald.deep._state import Device
from gbald.io import tidy

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# Stored files hold the vector of this text, so it must never change. It is longer than most models
# read, so that a new length limit shows too.
_PROBE_TEXT = " ".join(f"Row {n} is a fixed sentence, which checks the encoder." for n in range(50))
# The names under which sentence-transformers looks for a document's prompt.
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


def embed_texts(
    texts: Sequence[str],
    model: str = TEXT_MODEL,
    *,
    queries: bool = False,
    device: Device = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Embed N strings with a Hugging Face model, as an (N, D) float32 array of unit rows.

    Args:
        texts: The strings. The model's own pooling, prompt for documents and length limit apply.
        model: A name on huggingface.co, or a folder that holds a model. The default is
            ``sentence-transformers/all-MiniLM-L6-v2``.
        queries: The texts are queries to search documents with, so they get the model's prompt for
            queries, if it has one.
        device: A torch device. The default is the GPU when there is one.
        progress: Show a progress bar.

    Example:
        >>> embed_texts(["Where is my card?", "My transfer failed"]).shape  # doctest: +SKIP
        (2, 384)
    """
    encoder = TextEncoder(model, device=device)
    encoder.reads_queries = queries
    return encoder(texts, progress)


def row_text(cells: str | Sequence[str]) -> str:
    """Return the text that stands for a row: its cells, one a line."""
    if isinstance(cells, str):
        return tidy(cells)
    return "\n".join(cell for cell in map(tidy, cells) if cell)


class TextEncoder(Encoder):
    """Embeds strings, with the model's own pooling, prompts and length limit."""

    def __init__(
        self, model: str = TEXT_MODEL, *, device: Device = None, batch_size: int = 64
    ) -> None:
        super().__init__(model, device, batch_size)
        #: Whether the texts are queries, and not documents.
        self.reads_queries = False
        self._has_two_towers = has_two_towers(model)
        float32 = {"dtype": torch.float32}
        with loading(model, "a text") as transformers:
            if self._has_two_towers:
                load = transformers.AutoModel.from_pretrained
                self._network = load(model, **float32, **NO_REMOTE_CODE)
                load = transformers.AutoTokenizer.from_pretrained
                self._tokenizer = load(model, **NO_REMOTE_CODE)
            else:
                load = require("sentence_transformers", "embed").SentenceTransformer
                self._network = load(model, device="cpu", model_kwargs=float32, **NO_REMOTE_CODE)
                self._tokenizer = getattr(self._network, "tokenizer", None)
        if self._tokenizer is None:
            raise ValueError(f"{model!r} does not read text; try {TEXT_MODEL!r}.")
        if getattr(self._tokenizer, "pad_token", "") is None:
            self._tokenizer.pad_token = self._tokenizer.eos_token
        self._network.to(self._device).eval()

        prompts = getattr(self._network, "prompts", {})
        self._default_prompt = prompts.get(getattr(self._network, "default_prompt_name", None))
        self._query_prompt = prompts.get("query")
        for_documents = next(filter(None, map(prompts.get, _DOCUMENT_PROMPTS)), None)
        if for_documents and for_documents != self._default_prompt:
            self.method = {"prompt": for_documents}

    def __call__(self, items: Any, progress: bool = False) -> NDArray[np.float32]:
        """Return an (N, D) array for N strings."""
        texts = list(by_position(items, "texts"))
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"texts[{row}] is {text!r}, not a string; use '' for no text.")
        # Batches of similar length spend little time on padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        return self._encode(texts, order, progress)

    def probe(self) -> NDArray[np.float32]:
        return self([_PROBE_TEXT])

    def _forward(self, batch: list[str]) -> Any:
        # A tokenizer that adds no special tokens would turn "" into no tokens at all.
        texts = [text or " " for text in batch]
        if self._has_two_towers:
            return self._text_tower(texts)
        if self.reads_queries:
            prompt = self._query_prompt or self._default_prompt
            encode = partial(self._network.encode_query, prompt=prompt)
        else:  # With None, the model's default prompt applies.
            encode = partial(self._network.encode, prompt=self.method.get("prompt"))
        return encode(texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False)

    def _text_tower(self, texts: list[str]) -> Any:
        # SigLIP reads the last position, so it needs the full length that it was trained on.
        length = self._network.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        features = self._network.get_text_features(**tokens.to(self._device))
        return getattr(features, "pooler_output", features)
