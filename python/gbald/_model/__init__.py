"""The models that are fitted to labels.

``train`` fits a ``Predictor`` to checked ``Labels``: the built-in model, its linear part alone, or
a user's estimator (``estimators``). Everything here takes ``Points`` or sparse rows (``rows``) and
gives arrays. Data frames and the public ``Model`` are in ``gbald._fit``.

The built-in model is a weighted sum of parts. Read its files in this order:

1. ``stacking`` fits it, and ``stacked`` is the result, which predicts.
2. ``levels``, ``scaling`` and ``columns`` prepare the rows.
3. ``parts`` says what a part is. The parts are in ``linear``, ``smooth``, ``graph``, ``trees`` and
   ``priors``.
4. ``weights`` gives each part a weight, by how well it predicts labels that it has not seen.
   ``confidence`` corrects the probabilities where labels are few.
5. ``means`` replaces the rows that two of the parts hold by means of several rows.
6. ``storing`` writes and reads the file.

``quick`` has cheaper versions of the parts, which guide the picks of ``auto``. ``surrogate`` and
``similarity`` guide those of ``maximize`` and ``minimize``.
"""

from gbald._model.estimators import Learner, check_estimator
from gbald._model.linear import DRAWS, logistic
from gbald._model.outputs import outputs
from gbald._model.parts import Inputs
from gbald._model.priors import as_prior, prior_from_names
from gbald._model.quick import (
    RegressionGuide,
    kernel_logits,
    probs_from_prior,
    regression_guide,
    suits_trees,
    table_probabilities,
    unlabelled_guide,
    variance_matrix,
)
from gbald._model.rows import Rows, count, nearest, open_rows, per_row, take
from gbald._model.scaling import Scaling, fit_scaling, scaled_sample
from gbald._model.stacked import StackedModel, plain_reader
from gbald._model.storing import read_model, write_model
from gbald._model.surrogate import Surrogate
from gbald._model.threads import one_thread, quiet_fit
from gbald._model.training import Predictor, likeliest, train
from gbald._model.wild_values import clip_wild_values

__all__ = [
    "DRAWS",
    "Inputs",
    "Learner",
    "Predictor",
    "RegressionGuide",
    "Rows",
    "Scaling",
    "StackedModel",
    "Surrogate",
    "as_prior",
    "check_estimator",
    "clip_wild_values",
    "count",
    "fit_scaling",
    "kernel_logits",
    "likeliest",
    "logistic",
    "nearest",
    "one_thread",
    "open_rows",
    "outputs",
    "per_row",
    "plain_reader",
    "prior_from_names",
    "probs_from_prior",
    "quiet_fit",
    "read_model",
    "regression_guide",
    "scaled_sample",
    "suits_trees",
    "table_probabilities",
    "take",
    "train",
    "unlabelled_guide",
    "variance_matrix",
    "write_model",
]
