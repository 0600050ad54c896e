"""Loading Hugging Face models quietly, and without running their own code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from gbald._extras import require
from gbald.deep._state import seeded

# Without this, transformers asks on standard output whether to run a model's own code.
NO_REMOTE_CODE = {"trust_remote_code": False}


@contextlib.contextmanager
def loading(model: str, kind: str) -> Iterator[Any]:
    """Yield ``transformers``, silenced, and turn its many ways of failing into one message."""
    transformers = require("transformers", "embed")
    log = transformers.logging
    verbosity, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    if Path(model).is_dir() or _is_cached(model):  # A first download keeps its progress bar.
        log.disable_progress_bar()
    try:
        with seeded(0, torch.device("cpu")):  # Weights that a checkpoint lacks are random.
            yield transformers
    except (OSError, ValueError, KeyError) as error:
        reason = str(error).strip().splitlines()[0] if str(error).strip() else repr(error)
        raise OSError(
            f"cannot load {model!r} as {kind} model ({reason}). Name a model on huggingface.co or "
            "a folder that holds one; its first use needs the network, and its own code is not run."
        ) from error
    finally:
        log.set_verbosity(verbosity)
        if had_bars:
            log.enable_progress_bar()


def _is_cached(model: str) -> bool:
    hub = require("huggingface_hub", "embed")
    try:
        return isinstance(hub.try_to_load_from_cache(model, "config.json"), str)
    except ValueError:  # not a repository name
        return False


def has_two_towers(model: str) -> bool:
    """Tell whether a model embeds texts and images in one space, as CLIP and SigLIP do."""
    with loading(model, "a text") as transformers:
        config = transformers.PretrainedConfig.get_config_dict(model)[0]
        return {"text_config", "vision_config"} <= config.keys()
