"""Hugging Face models with a few random weights, which need no download."""

import json
import string

import pytest

SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def _transformers():
    pytest.importorskip("torch").manual_seed(0)
    return pytest.importorskip("transformers")


def write_text_model(folder):
    """An encoder whose words are the letters."""
    transformers = _transformers()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    config = transformers.BertConfig(vocab_size=len(words), **SIZES)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    return str(folder)


def write_image_model(folder):
    """A classifier's checkpoint, which has no pooler."""
    transformers = _transformers()
    config = transformers.ViTConfig(image_size=8, patch_size=4, **SIZES)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 8, "width": 8}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)
