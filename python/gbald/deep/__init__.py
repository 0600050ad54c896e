"""Everything that runs a torch model: MC dropout, features, encoders, networks and training.

Data of any form becomes batches in row order (``_inputs``, ``_batches``), or is refused. The
model's mode and device are restored after each call (``_state``). ``_outputs`` turns its scores
into probabilities, for ``_predict`` and ``_dropout``. ``_train`` runs the steps that ``_training``
defines, as CUDA graphs where it can (``_graphs``). ``_embed`` runs pretrained encoders.
``_tokens`` and ``_boxes`` give a row for each part of a text or an image.
"""

# ruff: noqa: E402
from gbald._extras import require

require("torch", "torch")

from gbald.deep._boxes import Boxes, predict_boxes
from gbald.deep._classifier import TorchClassifier
from gbald.deep._dropout import mc_dropout
from gbald.deep._embed import embed_folder as embed_folder
from gbald.deep._embed import embed_images, embed_texts
from gbald.deep._embed import embed_like as embed_like
from gbald.deep._embed import embed_table as embed_table
from gbald.deep._networks import mlp, mnist_cnn, paper_cnn
from gbald.deep._predict import features, predict_proba
from gbald.deep._state import check_device as check_device
from gbald.deep._tokens import Tokens, predict_tokens
from gbald.deep._train import side_by_side as side_by_side
from gbald.deep._train import train

__all__ = [
    "Boxes",
    "Tokens",
    "TorchClassifier",
    "embed_images",
    "embed_texts",
    "features",
    "mc_dropout",
    "mlp",
    "mnist_cnn",
    "paper_cnn",
    "predict_boxes",
    "predict_proba",
    "predict_tokens",
    "train",
]
