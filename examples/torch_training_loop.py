"""Active learning around your own torch model and training loop.

    python examples/torch_training_loop.py

gbald comes in at three calls a round: ``features``, ``mc_dropout`` and ``select``.
"""

import torch
from sklearn.datasets import load_digits
from torch import nn

import gbald
from gbald.deep import features, mc_dropout


def fit(x: torch.Tensor, y: torch.Tensor) -> nn.Module:
    """Your model and your training."""
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(100):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model.eval()


def main() -> None:
    torch.manual_seed(0)
    images, digits = map(torch.tensor, load_digits(return_X_y=True))
    pool, test = (images.float() / 16).split(1200)
    answers, test_answers = digits.split(1200)  # These stand in for the people who label.

    labeled = gbald.select(pool, 20).indices.tolist()  # There is no model yet.
    while True:
        model = fit(pool[labeled], answers[labeled])
        accuracy = (model(test).argmax(dim=1) == test_answers).float().mean()
        print(f"{len(labeled):3} labels: {accuracy:.1%}")
        if len(labeled) >= 100:
            break
        picks = gbald.select(
            features(model, pool),
            20,
            labeled=labeled,
            labels=answers[labeled],
            probs=mc_dropout(model, pool, 20),
            strategy="gbald",
        )
        labeled += picks.indices.tolist()


if __name__ == "__main__":
    main()
