"""A torch network behind scikit-learn's estimator interface."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import nn

from gbald._checks import as_array
from gbald.deep._dropout import mc_dropout
from gbald.deep._predict import predict_proba
from gbald.deep._state import Device, seeded
from gbald.deep._train import train


class TorchClassifier(ClassifierMixin, BaseEstimator):
    """Train a network afresh at each ``fit``, and give MC-dropout draws as well as predictions.

    This is how ``gbald.experiments.simulate`` drives a torch model.

    Args:
        network: A function ``(input_shape, n_classes) -> nn.Module`` such as ``mnist_cnn``, called
            under ``random_state``. Or a module, which is copied, so that each fit starts from its
            weights.
        epochs, min_steps, batch_size, learning_rate, weight_decay, device: As for ``train``.
        random_state: Decides the first weights, the order of the rows and the masks in training.

    Attributes:
        classes_: The class of each column of the predictions.
        network_: The trained module.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import TorchClassifier, mlp
        >>> model = TorchClassifier(mlp, min_steps=50).fit(np.eye(2), ["cat", "dog"])
        >>> model.predict(np.eye(2)).tolist()
        ['cat', 'dog']
    """

    def __init__(
        self,
        network: nn.Module | Callable[[tuple[int, ...], int], nn.Module],
        *,
        epochs: int = 30,
        min_steps: int = 300,
        batch_size: int = 32,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.0,
        device: Device = None,
        random_state: int = 0,
    ) -> None:
        self.network = network
        self.epochs = epochs
        self.min_steps = min_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, classes: Any = None) -> TorchClassifier:
        """Train on labelled rows. ``classes`` lists every class, if ``y`` lacks some."""
        labels = as_array(y, "y")
        known = np.unique(labels if classes is None else as_array(classes, "classes"))
        if not np.isin(labels, known).all():
            raise ValueError(f"y holds {np.setdiff1d(labels, known)[0]!r}, which classes lacks")
        if isinstance(self.network, nn.Module):
            network = copy.deepcopy(self.network)
        else:
            with seeded(self.random_state, torch.device("cpu")):
                network = self.network(tuple(np.shape(X)[1:]), max(2, len(known)))
        self.network_ = train(
            network,
            X,
            np.searchsorted(known, labels),
            epochs=self.epochs,
            min_steps=self.min_steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            device=self.device,
            seed=self.random_state,
        )
        self.classes_ = known
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """Return (N, C) probabilities with dropout off."""
        check_is_fitted(self)
        return self._known_columns(predict_proba(self.network_, X))

    def predict_draws(self, X: Any, n_draws: int = 20, *, seed: int = 0) -> NDArray[np.float32]:
        """Return (N, K, C) probabilities under ``n_draws`` dropout masks."""
        check_is_fitted(self)
        return self._known_columns(mc_dropout(self.network_, X, n_draws, seed=seed))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        columns = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[columns]
        return labels

    def _known_columns(self, probs: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the probabilities of ``classes_``, which sum to 1."""
        if probs.shape[-1] == len(self.classes_) and np.allclose(probs.sum(axis=-1), 1, atol=1e-3):
            return probs
        if probs.shape[-1] < len(self.classes_):
            raise ValueError(
                f"network scores {probs.shape[-1]} classes, but there are {len(self.classes_)}; "
                "widen its last layer"
            )
        # A ready-made module may have more outputs than there are classes, or a sigmoid for each.
        known = probs[..., : len(self.classes_)] + np.finfo(np.float32).tiny
        shares: NDArray[np.float32] = known / known.sum(axis=-1, keepdims=True)
        return shares
