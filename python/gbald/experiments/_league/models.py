"""The league's models, by name."""

from __future__ import annotations

from typing import Any

from gbald._checks import check_choice
from gbald._model import logistic
from gbald._tasks import TaskName, as_task
from gbald.experiments._engine import is_module, is_network, own_model

MODELS = ("linear", "builtin", "forest", "svm", "spreading", "cnn")


def league_model(model: Any, task: TaskName, device: str | None) -> Any:
    """Return the ``model`` of a simulation, for a name or for the user's own object."""
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
    from sklearn.linear_model import Ridge
    from sklearn.svm import SVC, SVR

    if not isinstance(model, str):
        # A module is wrapped by the loop, and saved runs know it as a module.
        return model if is_module(model) and device is None else own_model(model, device=device)
    check_choice(model, "model", MODELS)
    if model in ("spreading", "cnn") and not as_task(task).one_class_per_row:
        raise ValueError(f"the model {model!r} does not serve task={task!r}")
    if model == "cnn":
        from gbald.deep import mnist_cnn

        return own_model(mnist_cnn, device=device)
    if not as_task(task).has_classes:
        named = {"linear": Ridge(1 / 30), "forest": ExtraTreesRegressor(50), "svm": SVR(C=30)}
    else:
        from gbald.experiments._league.spreading import Spreading

        named = {
            "linear": logistic(max_iter=1000),
            "forest": RandomForestClassifier(50),
            "svm": SVC(C=30, gamma=3.0),
            "spreading": Spreading(),
        }
    return None if model == "builtin" else named[model]


def wants_pixels(given: Any, model: Any, features: Any, y: Any) -> bool:
    """Tell whether a model is a network for the images themselves, rather than their features."""
    from sklearn.base import clone

    if not (is_network(model) or is_module(model)):
        return False
    if not (is_network(given) or is_module(given)):
        return True
    try:
        trial = clone(own_model(model)).set_params(epochs=0, min_steps=1)
        trial.fit(features[:2], y[:2])
    except (RuntimeError, ValueError, IndexError):
        return True
    return False
