"""Converts a model that release 0.2 saved, in format 1, to the content of a file of format 2.

Format 1 is a tree of ``{"part": class name, "fields": {...}}``. It left out several constants, so
their values in that release are written here. They must not follow today's defaults.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gbald._model.parts import Stored
from gbald._model.rows import is_sparse
from gbald._tasks import as_task


def from_format_1(tree: Mapping[str, Any]) -> Stored:
    old = tree["fields"]
    graph, weighing = old["graph"]["fields"], old["weighing"]["fields"]
    width = len(old["parts"]["fields"]["level"])
    even_share = max(weighing["random"] - 0.06, 0.0)
    return {
        "task": weighing["task"],
        "classes": old["classes"],
        "holds_rows": True,
        "sparse": is_sparse(graph["nodes"]),
        "table": None,
        "own_prior": None,
        "scaling": {**old["scaling"]["fields"], "limit": 100.0, "levels": None},
        "nodes": {
            "points": graph["nodes"],
            "radii": graph["radii"],
            "neighbours": int(np.clip(len(graph["radii"]) ** 0.5 / 2, 1, 15)),
            "sharpness": 6.0,
        },
        "prior": None if old["prior"] is None else _prior(old["prior"]["fields"], width),
        "parts": _parts(old),
        "output": {
            "reserved": np.full(width, even_share / width, np.float32),
            "centre": weighing["level"],
            "scale": weighing["unit"],
            "error": old["error"],
        },
        "suspects": old["suspects"],
        "suspicion": old["suspicion"],
    }


def _prior(prior: Mapping[str, Any], width: int) -> Stored:
    return {
        "plane": prior["linear"]["fields"],
        "node_probs": prior["graph"],
        "floor": 0.01 / width,
        "weights": prior["weights"],
    }


def _parts(old: Mapping[str, Any]) -> Stored:
    fields = old["parts"]["fields"]
    rate, linear = fields["level"], fields["linear"]["fields"]
    task = as_task(fields["task"])
    base, gain = np.zeros_like(rate), np.full_like(rate, 5 if task.has_classes else 1)
    if task.has_tags:
        base, gain = np.log(rate / (1 - rate)), 2.5 / np.sqrt(rate * (1 - rate))
    baseline = {"rate": rate, "prior_share": 0.7, "gain": gain}
    smooth = {**fields["smooth"]["fields"], "baseline": baseline, "whitener": old["whitener"]}
    parts = {
        "base": {"kind": "base", "values": base},
        "linear": {
            "kind": "linear",
            "form": "unsquashed",
            **linear,
            "biases": linear["biases"] - base,
        },
        "smooth": {"kind": "matern 3/2", **smooth},
        "graph": {"kind": "graph", "values": fields["graph"], "baseline": baseline},
        "prior": {"kind": "prior", "base": base},
    }
    for part, weight in zip(parts.values(), old["weighing"]["fields"]["weights"], strict=True):
        part["weight"] = weight
    if old["prior"] is None:
        del parts["prior"]
    return parts
