"""Active learning around a Hugging Face text classifier, fine-tuned afresh each round.

    python examples/huggingface_text.py banking77_train.csv banking77_test.csv

Each file has a header, the text in its first column and the class in its last. The pool's classes
stand in for the people who label. It needs the ``embed`` extra.
"""

import argparse
import csv

import numpy as np
import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import gbald
from gbald.deep import embed_texts, features, mc_dropout, predict_proba

Tokens = dict[str, torch.Tensor]


def read(path: str, classes: int) -> tuple[list[str], list[str]]:
    """Return the texts and labels of the file's first ``classes`` classes, by name."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        lines = list(csv.reader(file))[1:]
    kept = sorted({line[-1] for line in lines})[: classes or None]
    lines = [line for line in lines if line[-1] in kept]
    return [line[0] for line in lines], [line[-1] for line in lines]


def take(tokens: Tokens, rows: np.ndarray) -> Tokens:
    return {name: tensor[rows] for name, tensor in tokens.items()}


def fit(name: str, tokens: Tokens, y: torch.Tensor, n_classes: int, steps: int) -> torch.nn.Module:
    """Your model and your training."""
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=n_classes).train()
    body = list(model.base_model.parameters())
    head = [weight for weight in model.parameters() if all(weight is not b for b in body)]
    optimizer = torch.optim.AdamW([{"params": body, "lr": 1e-4}, {"params": head, "lr": 1e-2}])
    for _ in range(steps):
        rows = torch.randperm(len(y))[:16].numpy()
        optimizer.zero_grad()
        model(**take(tokens, rows), labels=y[rows]).loss.backward()
        optimizer.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pool")
    parser.add_argument("test")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--classes", type=int, default=10, help="how many to keep; 0 keeps all")
    parser.add_argument("--strategy", default="gbald", choices=gbald.strategy_names())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=20, help="labels a round")
    parser.add_argument("--candidates", type=int, default=200, help="rows scored a round")
    parser.add_argument("--steps", type=int, default=30, help="training steps a round")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()  # It would point out that the head is new.
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    texts, labels = read(args.pool, args.classes)
    test_texts, test_labels = read(args.test, args.classes)
    classes, answers = np.unique(labels, return_inverse=True)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    pool, test = (
        dict(tokenizer(part, padding=True, truncation=True, max_length=32, return_tensors="pt"))
        for part in (texts, test_texts)
    )

    # There is no classifier yet, so the first batch is picked on the pretrained embeddings.
    first = gbald.select(embed_texts(texts, args.model), args.batch, strategy=args.strategy)
    labeled = first.indices.copy()
    while True:
        y = torch.from_numpy(answers[labeled])
        model = fit(args.model, take(pool, labeled), y, len(classes), args.steps)
        predicted = classes[predict_proba(model, test).argmax(axis=1)]
        print(f"{len(labeled):3} labels: {np.mean(predicted == test_labels):.1%}", flush=True)
        if len(labeled) >= args.rounds * args.batch:
            break
        # Each draw is a whole pass through the transformer, so only some rows are scored.
        free = np.setdiff1d(np.arange(len(texts)), labeled)
        candidates = rng.permutation(free)[: args.candidates]
        picks = gbald.select(
            features(model, pool),
            args.batch,
            labeled=labeled,
            labels=answers[labeled],
            candidates=candidates,
            probs=mc_dropout(model, take(pool, candidates), 10),
            strategy=args.strategy,
        )
        labeled = np.concatenate([labeled, picks.indices])


if __name__ == "__main__":
    main()
