"""Hugging Face models with a few random weights, which need no download."""

import json
import string

import pytest

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
PROCESSOR = {"image_processor_type": "ViTImageProcessor", "size": {"height": 8, "width": 8}}
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def _transformers():
    pytest.importorskip("torch").manual_seed(0)
    return pytest.importorskip("transformers")


def write_text_model(folder, **settings):
    """An encoder whose words are the letters."""
    transformers = _transformers()
    config = transformers.BertConfig(vocab_size=len(WORDS), **SIZES, **settings)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    return str(folder)


def write_image_model(folder):
    """A classifier's checkpoint, which has no pooler."""
    transformers = _transformers()
    config = transformers.ViTConfig(image_size=8, patch_size=4, **SIZES)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(PROCESSOR))
    return str(folder)


def write_other_model(folder, kind):
    """A model of another family, with the same words and images."""
    transformers = _transformers()
    text, vision = {"vocab_size": len(WORDS)}, {"image_size": 8, "patch_size": 4, **SIZES}
    no_marks = {"bos_token_id": None, "eos_token_id": None}
    settings = {
        "t5": {"d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1, **text},
        "gpt2": {"n_embd": 8, "n_layer": 1, "n_head": 1, "n_positions": 32, **text, **no_marks},
        "siglip": {"text_config": {**text, **SIZES, **no_marks}, "vision_config": vision},
        "vit_mae": vision,
        "ijepa": vision,
        "siglip_vision_model": {**vision, "vision_use_head": False},
    }[kind]
    config = transformers.AutoConfig.for_model(kind, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    if "vision_config" in settings or "patch_size" in settings:
        (folder / "preprocessor_config.json").write_text(json.dumps(PROCESSOR))
    if "patch_size" not in settings:
        from tokenizers import Tokenizer, models, pre_tokenizers

        letters = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, "[UNK]"))
        letters.pre_tokenizer = pre_tokenizers.Whitespace()
        marks = {"eos_token": "[SEP]"} if kind == "gpt2" else {"pad_token": "[PAD]"}
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=letters, model_input_names=["input_ids", "attention_mask"], **marks
        ).save_pretrained(folder)
    return str(folder)
