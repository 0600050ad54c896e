"""WNUT-17 as a pool of words: features from a frozen encoder, a linear tagger, and span F1."""

import gzip
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.special

ENCODER = "distilbert/distilbert-base-uncased"
KINDS = ("corporation", "creative-work", "group", "location", "person", "product")
TAGS = ["O", *(f"{place}-{kind}" for kind in KINDS for place in "BI")]


class Words(NamedTuple):
    features: np.ndarray
    tags: np.ndarray
    sentences: np.ndarray


def read_words(folder, cache, split):
    """The words of "train" or "test". Their features are computed once, and kept in `cache`."""
    text = gzip.decompress((folder / "tokens" / f"wnut17_{split}.conll.gz").read_bytes()).decode()
    sentences = [[]]
    for line in text.split("\n"):
        if line.strip():
            sentences[-1].append(line.rstrip().split("\t"))
        elif sentences[-1]:
            sentences.append([])
    sentences = [sentence for sentence in sentences if sentence]
    path = cache / f"wnut17_{split}_distilbert.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, encode([[word for word, _ in sentence] for sentence in sentences]))
    tags = np.array([TAGS.index(tag) for sentence in sentences for _, tag in sentence])
    owners = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    return Words(np.load(path), tags, owners)


def encode(sentences):
    import transformers

    from gbald.deep import predict_tokens

    model = transformers.AutoModelForTokenClassification.from_pretrained(ENCODER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    return predict_tokens(model, tokenizer, sentences).features


def fit_tagger(features, tags):
    """Fits logistic regression with C = 1, and returns a function from features to probabilities.

    It works in float32, and has a column for every tag, whether it was seen or not.
    """
    mean = features.mean(axis=0)
    inputs = np.c_[features - mean, np.ones(len(features), np.float32)]
    truth = np.arange(len(tags)), tags
    # The intercepts start at the tags' shares, and the penalty pulls them back there.
    prior = np.log(np.bincount(tags, minlength=len(TAGS)) + 0.5).astype(np.float32)

    def loss_and_gradient(flat):
        weights = flat.reshape(-1, len(TAGS)).astype(np.float32)
        logs = scipy.special.log_softmax(inputs @ weights + prior, axis=1)
        errors = np.exp(logs)
        errors[truth] -= 1
        loss = flat @ flat / 2 - logs[truth].sum(dtype=np.float64)
        return loss, (inputs.T @ errors).ravel() + flat

    start, options = np.zeros(inputs.shape[1] * len(TAGS)), {"maxiter": 100, "ftol": 1e-4}
    found = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    )
    weights = found.x.reshape(-1, len(TAGS)).astype(np.float32)
    offsets = prior + weights[-1] - mean @ weights[:-1]
    return lambda rows: scipy.special.softmax(rows @ weights[:-1] + offsets, axis=1)


def spans(tags, sentences):
    """The set of (first word, last word, kind). As in CoNLL's scorer, an I may start a span."""
    kinds = (tags + 1) // 2
    goes_on = (tags[1:] % 2 == 0) & (kinds[1:] == kinds[:-1]) & (sentences[1:] == sentences[:-1])
    firsts = np.flatnonzero((kinds > 0) & ~np.r_[False, goes_on])
    lasts = np.flatnonzero((kinds > 0) & ~np.r_[goes_on, False])
    return set(zip(firsts.tolist(), lasts.tolist(), kinds[firsts].tolist(), strict=True))


def span_f1(words, probs):
    true, found = spans(words.tags, words.sentences), spans(probs.argmax(axis=1), words.sentences)
    return 200 * len(true & found) / (len(true) + len(found))
