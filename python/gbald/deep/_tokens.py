"""Features and probabilities for each token of a transformers token classifier."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from gbald._checks import as_count
from gbald._progress import progress_bar
from gbald._typing import Array, Floats, Indices
from gbald.deep._batches import MemoryLimit
from gbald.deep._embed import by_position
from gbald.deep._inputs import Batch, Feeder, as_batch, unwrapped
from gbald.deep._outputs import Probabilities
from gbald.deep._predict import watching
from gbald.deep._state import Device, evaluating

#: The length of a window if neither the model nor its tokenizer states a limit.
_USUAL_LENGTH = 512
#: A tokenizer without a limit reports a length far above this.
_LONGEST_LIMIT = 1_000_000
#: Unless the caller gives a batch size, a batch has about this many tokens.
_BATCH_TOKENS = 4096
_TOKENIZED_TOGETHER = 1024


class Tokens(NamedTuple):
    """The result of ``predict_tokens``. Its rows are in the order of the texts.

    Attributes:
        features: (T, D) float32, to pass to ``select`` as ``X``.
        probs: (T, C) float32 probabilities of the model's labels.
        items: (T,) the number of the text that each row belongs to.
        spans: (T, 2) the start and end of each row in its text, so that ``text[start:end]`` is
            the token of a string, or a list with the one word.
    """

    features: Floats
    probs: Floats
    items: Indices
    spans: Indices


def predict_tokens(
    model: nn.Module,
    tokenizer: Any,
    texts: Sequence[str] | Sequence[Sequence[str]],
    *,
    layer: str | nn.Module | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    device: Device = None,
    progress: bool = False,
) -> Tokens:
    """Return features and probabilities for each token, ready for ``select(..., items=...)``.

    Padding and the tokenizer's special tokens get no row. A text that is too long for the model
    is read in overlapping windows, so none of it is lost. The model is left as it was found.

    Args:
        model: A transformers token classifier, as from ``AutoModelForTokenClassification``.
        tokenizer: Its tokenizer.
        texts: Strings, which get a row for each of the tokenizer's tokens. Or lists of words,
            which get exactly one row for each word, from its first token. Use lists if the model
            was trained with a label for each word. They are tokenized with ``is_split_into_words``.
        layer: As for ``features``. By default the features are the input of the last linear layer.
        max_length: The most tokens that the model reads at once. By default it is the model's own
            limit, or 512 if it has none.
        batch_size: The most texts or windows in a batch. By default a batch has 4,096 tokens.
        device, progress: As for ``mc_dropout``.

    Example:
        >>> tokens = predict_tokens(model, tokenizer, sentences)  # doctest: +SKIP
        >>> select(tokens.features, 20, items=tokens.items, probs=tokens.probs)  # doctest: +SKIP
    """
    if batch_size is not None:
        batch_size = as_count(batch_size, "batch_size", 1)
    with evaluating(model, device), watching(model, layer) as read_layer:
        feeder, memory = Feeder(model), MemoryLimit()
        length = _window_length(model, tokenizer, max_length)
        windows, items, spans = _split(_encode(tokenizer, texts), length)

        def compute(batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
            logits, hidden = feeder.place(batch).through(model), read_layer()
            _check_shapes(batch.first.shape, logits.shape, hidden.shape)
            return hidden.float().cpu(), logits.float().cpu()

        # The features and the logits. Their widths are known after the first batch.
        results: list[torch.Tensor] = []
        done = 0
        with progress_bar("Running the model", len(windows), progress) as advance:
            for some in _batches_without_padding(windows, batch_size):
                inputs = {key: np.stack([w.inputs[key] for w in some]) for key in some[0].inputs}
                pieces = memory.run(compute, as_batch(dict(inputs.items()), "texts"))
                outputs = [torch.cat(output) for output in zip(*pieces, strict=True)]
                results = results or [out.new_empty(len(items), out.shape[2]) for out in outputs]
                rows = np.concatenate([window.rows for window in some])
                is_read = np.stack([window.is_read for window in some])
                for result, output in zip(results, outputs, strict=True):
                    result[rows] = output[is_read]
                done += len(some)
                advance(done)
    features, logits = results
    return Tokens(features.numpy(), _probabilities(model, logits), items, spans)


@dataclass(frozen=True)
class _Text:
    """A whole text as the model's inputs, with the special tokens at its two ends."""

    inputs: dict[str, Array]
    #: The positions of the text's own tokens, and of those among them that get a row.
    own: Indices
    read: Indices
    spans: Indices


@dataclass(frozen=True)
class _Window:
    """A stretch of a text that the model reads at once, and the result's rows that it fills."""

    inputs: dict[str, Array]
    is_read: Array
    rows: Indices


def _window_length(model: nn.Module, tokenizer: Any, max_length: int | None) -> int:
    limits = [getattr(tokenizer, "model_max_length", None)]
    config = getattr(unwrapped(model), "config", None)
    limits.append(getattr(config, "max_position_embeddings", None))
    for name, module in model.named_modules():
        # RoBERTa and its relatives count positions from just after that of the padding.
        padding = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and isinstance(module, nn.Embedding) and padding:
            limits.append(module.num_embeddings - padding - 1)
    limit = min((int(most) for most in limits if most and 0 < most < _LONGEST_LIMIT), default=None)
    if max_length is None:
        return limit or _USUAL_LENGTH
    if as_count(max_length, "max_length", 1) > (limit or max_length):
        raise ValueError(f"max_length is {max_length}, but the model reads at most {limit} tokens")
    return max_length


def _encode(tokenizer: Any, texts: Any) -> Iterator[_Text]:
    if not getattr(tokenizer, "is_fast", False):
        raise TypeError(
            "tokenizer must be a fast tokenizer of transformers, which knows where each token "
            f"lies in its text, not {type(tokenizer).__name__}; load it with AutoTokenizer"
        )
    texts = list(by_position(texts, "texts"))
    are_words = bool(texts) and not isinstance(texts[0], str)
    for number, text in enumerate(texts):
        _check_text(text, number, are_words)
    for first in range(0, len(texts), _TOKENIZED_TOGETHER):
        some = texts[first : first + _TOKENIZED_TOGETHER]
        yield from _encode_words(tokenizer, some) if are_words else _encode_strings(tokenizer, some)


def _check_text(text: Any, number: int, are_words: bool) -> None:
    is_list = isinstance(text, list | tuple | np.ndarray)
    if are_words and is_list and all(isinstance(word, str) for word in text):
        return
    if are_words or not isinstance(text, str):
        raise TypeError(
            f"texts must be all strings or all lists of words, but texts[{number}] is {text!r:.60}"
        )


def _encode_strings(tokenizer: Any, texts: list[str]) -> Iterator[_Text]:
    encoded = tokenizer(texts, truncation=False, verbose=False)
    for number, encoding in enumerate(encoded.encodings):
        own = np.flatnonzero([sequence is not None for sequence in encoding.sequence_ids])
        spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)[own]
        yield _Text(_inputs_of(encoded, number), own, own, spans)


def _encode_words(tokenizer: Any, texts: list[Sequence[str]]) -> Iterator[_Text]:
    def encode(lists: list[list[str]]) -> Any:
        return tokenizer(lists, is_split_into_words=True, truncation=False, verbose=False)

    lists = [[str(word) for word in words] for words in texts]
    # A tokenizer drops some words whole, such as an invisible character. Each needs a row all the
    # same, or the rows after it would be paired with the wrong labels.
    for words, encoding in zip(lists, encode(lists).encodings, strict=True):
        for dropped in set(range(len(words))) - set(encoding.word_ids):
            words[dropped] = tokenizer.unk_token or "?"
    encoded = encode(lists)
    for number, encoding in enumerate(encoded.encodings):
        own = np.flatnonzero([word is not None for word in encoding.word_ids])
        numbers = np.array([word for word in encoding.word_ids if word is not None], np.int64)
        numbers, firsts = np.unique(numbers, return_index=True)
        yield _Text(_inputs_of(encoded, number), own, own[firsts], np.c_[numbers, numbers + 1])


def _inputs_of(encoded: Any, number: int) -> dict[str, Array]:
    return {key: np.array(values[number], np.int32) for key, values in encoded.items()}


def _split(texts: Iterator[_Text], length: int) -> tuple[list[_Window], Indices, Indices]:
    """Return the windows of all texts, and the text and the span of each row of the result."""
    windows: list[_Window] = []
    spans: list[Indices] = []
    n_rows = 0
    for text in texts:
        if len(text.read):
            windows += _windows(text, length, n_rows)
        spans.append(text.spans)
        n_rows += len(text.read)
    if not n_rows:
        raise ValueError("texts has no tokens: pass at least one text that is not empty")
    items = np.repeat(np.arange(len(spans), dtype=np.int64), [len(some) for some in spans])
    return windows, items, np.concatenate(spans)


def _windows(text: _Text, length: int, first_row: int) -> Iterator[_Window]:
    """Yield windows that overlap by half. A token is read in the one whose middle is nearest."""
    size, begin, end = len(text.inputs["input_ids"]), int(text.own[0]), int(text.own[-1]) + 1
    special = size - (end - begin)
    width = min(length - special, end - begin)
    if width < 1:
        raise ValueError(f"max_length must be more than the {special} special tokens of a text")
    starts = np.r_[np.arange(begin, end - width, max(width // 2, 1)), end - width]
    borders = np.searchsorted(text.read, (starts[:-1] + starts[1:] + width) // 2)
    shares = np.split(np.arange(len(text.read), dtype=np.int64), borders)
    for start, rows in zip(starts, shares, strict=True):
        positions = np.r_[:begin, start : start + width, end:size]
        is_read = np.zeros(len(positions), bool)
        is_read[text.read[rows] - start + begin] = True
        inputs = {key: values[positions] for key, values in text.inputs.items()}
        yield _Window(inputs, is_read, first_row + rows)


def _batches_without_padding(
    windows: list[_Window], batch_size: int | None
) -> Iterator[list[_Window]]:
    """Yield batches of windows that have one length, so that none needs padding."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[len(window.is_read)].append(window)
    for length, group in by_length.items():
        size = batch_size or max(_BATCH_TOKENS // length, 1)
        for first in range(0, len(group), size):
            yield group[first : first + size]


def _check_shapes(tokens: torch.Size, logits: torch.Size, hidden: torch.Size) -> None:
    if logits[:-1] != tokens:
        raise ValueError(
            f"model returned shape {tuple(logits)} for tokens of shape {tuple(tokens)}, so it is "
            "not a token classifier; for a model that classifies whole texts, use predict_proba"
        )
    if hidden[:-1] != tokens:
        raise ValueError(
            f"the features have shape {tuple(hidden)} for tokens of shape {tuple(tokens)}; name a "
            "module that gives a vector for each token with layer="
        )


def _probabilities(model: nn.Module, logits: torch.Tensor) -> Floats:
    probabilities = Probabilities(model, "logits")
    probabilities.find_kind(logits, lambda: logits)
    return probabilities.convert(logits, 0).numpy()
