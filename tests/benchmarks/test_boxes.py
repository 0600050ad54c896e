"""From photographs to picks with a pretrained detector. It downloads DETR, which is 160 MB."""

import re

import numpy as np
import pytest

import gbald

DETECTOR = "facebook/detr-resnet-50"
#: The checkpoint has timm's names for its ResNet. These turn them into those of transformers' own
#: ResNet, which needs neither timm nor torchvision.
RENAMES = [
    (r"^conv1", "embedder.embedder.convolution"),
    (r"^bn1", "embedder.embedder.normalization"),
    (r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers"),
    (r"\.conv(\d)", lambda found: f".layer.{int(found[1]) - 1}.convolution"),
    (r"\.bn(\d)", lambda found: f".layer.{int(found[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
]


@pytest.fixture(scope="module")
def detector():
    transformers = pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = {}
    for key, value in load_file(hf_hub_download(DETECTOR, "model.safetensors")).items():
        start, marker, name = key.rpartition("conv_encoder.model.")
        for old, new in RENAMES if marker else ():
            name = re.sub(old, new, name)
        weights[start + marker + name] = value
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig.from_pretrained(DETECTOR)
    config.backbone_config = backbone
    model, report = transformers.DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True
    )
    assert not report["missing_keys"]
    size = {"shortest_edge": 320, "longest_edge": 480}
    return model, transformers.AutoImageProcessor.from_pretrained(DETECTOR, size=size)


@pytest.fixture(scope="module")
def photographs():
    """A portrait, a flower and a crowded temple from other packages, each twice and mirrored."""
    from matplotlib import cbook, pyplot
    from sklearn.datasets import load_sample_image

    portrait = pyplot.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    scenes = [portrait, load_sample_image("flower.jpg"), load_sample_image("china.jpg")]
    return [scene[:, ::step] for scene in scenes for step in (1, 1, -1)]


def test_a_detectors_boxes_lead_to_sensible_picks(detector, photographs):
    from gbald.deep import predict_boxes

    model, processor = detector
    boxes = predict_boxes(model, processor, photographs)
    first = np.flatnonzero(boxes.items == 0)
    names = [model.config.id2label[label] for label in boxes.probs[first, :-1].argmax(axis=1)]
    assert {"person", "tie"} <= set(names)
    left, top, right, bottom = boxes.corners[first[names.index("tie")]]
    assert 200 < left < right < 340 and 350 < top < bottom < 560

    given = {"items": boxes.items, "probs": boxes.probs}
    picks = gbald.select(boxes.features, 9, **given).indices
    assert picks[0] // 3 == 2, "the crowd has the most doubtful boxes"
    assert sorted(picks[6:] // 3) == [0, 1, 2] and (picks[6:] % 3 < 2).all(), "copies come last"
    target = boxes.features[first]
    assert list(gbald.select(boxes.features, 1, labeled=[0, 1], target=target, **given)) == [2]
