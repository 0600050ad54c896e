"""The models that are fitted to labels.

``train`` fits a ``Predictor`` to checked ``Labels``: the built-in
blend, its linear part alone, or a user's estimator through ``Learner``. Built-in models share one
``Scaling``. The blend (``blend``) fits a ``linear``, a ``smooth`` and a ``graph`` part in folds
(``parts``), and weighs them and any prior by their scores on the held-out labels (``weighing``).
Strategies use the linear part alone, which scores a row in one product.

Everything here takes ``Points`` or sparse rows and gives arrays; frames and the public
``Model`` are in ``gbald._fit``.
"""

from gbald._model.estimators import Learner, check_estimator
from gbald._model.linear import DRAWS, logistic
from gbald._model.outputs import outputs
from gbald._model.priors import as_prior, prior_from_names
from gbald._model.rows import Rows, count, open_rows, per_row, take
from gbald._model.scaling import Scaling, fit_scaling, scaled_sample
from gbald._model.stacked import StackedModel
from gbald._model.storing import read_model, write_model
from gbald._model.threads import one_thread, quiet_fit
from gbald._model.training import Predictor, column_relevance, likeliest, train

Blend = StackedModel  # Until campaign/_predictions.py uses the new name.

__all__ = [
    "DRAWS",
    "Blend",
    "Learner",
    "Predictor",
    "Rows",
    "Scaling",
    "StackedModel",
    "as_prior",
    "check_estimator",
    "column_relevance",
    "count",
    "fit_scaling",
    "likeliest",
    "logistic",
    "one_thread",
    "open_rows",
    "outputs",
    "per_row",
    "prior_from_names",
    "quiet_fit",
    "read_model",
    "scaled_sample",
    "take",
    "train",
    "write_model",
]
