"""``predict_tokens`` and ``predict_boxes``, against the models run on one text or image alone."""

import string

import numpy as np
import pytest

from deep.tiny_models import SIZES, WORDS

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
deep = pytest.importorskip("gbald.deep")

PIECES = [*WORDS, *(f"##{letter}" for letter in string.ascii_lowercase)]
TEXTS = ["ab c", "", "d efg h ?", "i jk", " ", "l"]


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    """Its tokens are letters, so a word has one for each of its letters."""
    folder = tmp_path_factory.mktemp("tokenizer")
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    return transformers.AutoTokenizer.from_pretrained(folder, tokenizer_type="bert")


def tagger(kind="bert", **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(PIECES), num_labels=3, initializer_range=0.5, **SIZES, **settings
    )
    return transformers.AutoModelForTokenClassification.from_config(config)


@torch.no_grad()
def alone(model, tokenizer, text):
    """The features and probabilities of one text, without its first and last special tokens."""
    output = model.eval()(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    return output.hidden_states[-1][0, 1:-1], output.logits.softmax(dim=2)[0, 1:-1]


@pytest.mark.parametrize("batch_size", [None, 1])
def test_strings_get_a_row_for_each_token(tokenizer, batch_size):
    model = tagger()
    found = deep.predict_tokens(model, tokenizer, TEXTS, batch_size=batch_size)
    features, probs = map(torch.cat, zip(*(alone(model, tokenizer, t) for t in TEXTS), strict=True))
    np.testing.assert_allclose(found.features, features, atol=1e-5)
    np.testing.assert_allclose(found.probs, probs, atol=1e-5)
    assert found.items.tolist() == [0] * 3 + [2] * 6 + [3] * 3 + [5]
    pieces = [TEXTS[item][a:b] for item, (a, b) in zip(found.items, found.spans, strict=True)]
    assert pieces == list("abcdefgh?ijkl")


def test_words_get_one_row_each_even_if_the_tokenizer_drops_them(tokenizer):
    model = tagger()
    found = deep.predict_tokens(model, tokenizer, [["ab", "\u200d", "cde", ""], [], ["f", "g"]])
    assert found.items.tolist() == [0, 0, 0, 0, 2, 2]
    assert found.spans[:, 0].tolist() == [0, 1, 2, 3, 0, 1]
    _, probs = alone(model, tokenizer, "ab [UNK] cde [UNK]")
    np.testing.assert_allclose(found.probs[:4], probs[[0, 2, 3, 6]], atol=1e-5)


@pytest.mark.parametrize(("kind", "positions"), [("bert", 10), ("roberta", 12)])
@pytest.mark.parametrize("size", [8, 9, 21])
def test_a_long_text_is_read_in_windows(tokenizer, kind, positions, size):
    model, letters = tagger(kind, max_position_embeddings=positions), list(WORDS[5 : 5 + size])
    starts = [*range(0, size - 8, 4), size - 8]
    windows = {start: alone(model, tokenizer, " ".join(letters[start:][:8]))[1] for start in starts}
    expected = []
    for place in range(size):
        start = min(reversed(starts), key=lambda start: abs(start + 3.5 - place))
        expected.append(windows[start][place - start])
    for text in (letters, " ".join(letters)):
        found = deep.predict_tokens(model, tokenizer, [text, text])
        np.testing.assert_allclose(found.probs, torch.stack(expected * 2), atol=1e-5)


def test_a_word_may_be_longer_than_a_window(tokenizer):
    found = deep.predict_tokens(tagger(), tokenizer, [["a", "b" * 30, "c"]], max_length=6)
    assert found.spans[:, 0].tolist() == [0, 1, 2]
    np.testing.assert_allclose(found.probs.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("a b", {}, "must be a list"),
        (["a", None], {}, r"texts\[1\] is None"),
        ([["a"], "b"], {}, "all strings or all lists"),
        (["", " "], {}, "no tokens"),
        (["a"], {"max_length": 513}, "at most 512"),
        (["a"], {"max_length": 2}, "2 special tokens"),
    ],
)
def test_bad_texts_are_refused(tokenizer, texts, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        deep.predict_tokens(tagger(), tokenizer, texts, **options)


def test_a_model_of_the_other_kind_is_sent_to_the_right_call(tokenizer):
    classifier = transformers.BertForSequenceClassification(tagger().config)
    with pytest.raises(ValueError, match="use predict_proba"):
        deep.predict_tokens(classifier, tokenizer, ["a b"])
    for call in (deep.predict_proba, deep.features):
        with pytest.raises(ValueError, match="use predict_tokens"):
            call(tagger(), tokenizer(["a b", "c d"], return_tensors="pt"))


def detector(kind):
    torch.manual_seed(0)
    if kind == "yolos":
        settings = {"image_size": [16, 16], "patch_size": 8, "num_detection_tokens": 6, **SIZES}
        settings["initializer_range"] = 0.5
    else:
        backbone = transformers.ResNetConfig(
            embedding_size=4, hidden_sizes=[8], depths=[1], out_features=["stage1"]
        )
        layers = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
        settings = {f"{s}_{key}": n for s in ("encoder", "decoder") for key, n in layers.items()}
        settings |= {"backbone_config": backbone, "d_model": 8, "num_queries": 6, "init_std": 0.5}
        if transformers.__version__.startswith("4."):  # It would add a pretrained backbone of timm.
            settings |= {"backbone": None, "use_timm_backbone": False}
            settings["use_pretrained_backbone"] = False
    config = transformers.AutoConfig.for_model(kind, num_labels=3, **settings)
    model = transformers.AutoModelForObjectDetection.from_config(config)
    if kind == "yolos":  # Its queries start out equal.
        torch.nn.init.normal_(model.vit.embeddings.detection_tokens)
    return model


@pytest.fixture(scope="module")
def processor():
    return transformers.DetrImageProcessor(size={"shortest_edge": 16, "longest_edge": 32})


def pictures():
    sizes = [(20, 20), (40, 40), (20, 30), (20, 20)]
    return [np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8) for size in sizes]


@pytest.mark.parametrize("kind", ["detr", "yolos"])
def test_boxes_are_those_that_the_processor_reports(processor, kind):
    model, images = detector(kind), pictures()
    every = deep.predict_boxes(model, processor, images, threshold=0)
    assert every.features.shape == (24, 8)
    threshold = float(np.median(every.probs[:, :3].max(axis=1)))
    found = deep.predict_boxes(model, processor, images, threshold=threshold)
    assert 4 < len(found.items) < 24
    for number, image in enumerate(images):
        with torch.no_grad():
            output = model.eval()(**processor(images=image, return_tensors="pt"))
        [all_boxes] = processor.post_process_object_detection(output, 0, [image.shape[:2]])
        kept = all_boxes["scores"] >= min(threshold, all_boxes["scores"].max())
        own = found.items == number
        np.testing.assert_allclose(found.corners[own], all_boxes["boxes"][kept], atol=1e-3)
        np.testing.assert_allclose(found.probs[own, :3].max(1), all_boxes["scores"][kept], 1e-4)
    logits = model.class_labels_classifier(torch.from_numpy(found.features))
    np.testing.assert_allclose(logits.softmax(dim=1).detach(), found.probs, atol=1e-5)


def test_a_sigmoid_for_each_class_gets_a_column_for_no_object(processor):
    model = detector("conditional_detr")
    found = deep.predict_boxes(model, processor, pictures(), threshold=1)
    assert found.items.tolist() == [0, 1, 2, 3]
    sigmoids = model.class_labels_classifier(torch.from_numpy(found.features)).sigmoid().detach()
    against_no_object = found.probs[:, :3] / (found.probs[:, :3] + found.probs[:, 3:])
    np.testing.assert_allclose(against_no_object, sigmoids, atol=1e-5)


def test_other_models_are_not_taken_for_detectors(processor):
    for model in (torch.nn.Conv2d(3, 3, 1), detector("detr").model):
        with pytest.raises(TypeError, match="must be a detector of transformers"):
            deep.predict_boxes(model, processor, pictures())


def test_the_model_is_left_as_it_was(tokenizer, processor):
    for call, model, *data in [
        (deep.predict_tokens, tagger(), tokenizer, TEXTS),
        (deep.predict_boxes, detector("detr"), processor, pictures()),
    ]:
        weights = {name: value.clone() for name, value in model.train().state_dict().items()}
        np.testing.assert_array_equal(call(model, *data).probs, call(model, *data).probs)
        assert all(module.training and not module._forward_hooks for module in model.modules())
        torch.testing.assert_close(dict(model.state_dict()), weights, rtol=0, atol=0)
