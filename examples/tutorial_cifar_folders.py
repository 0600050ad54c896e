"""Writes the first CIFAR-10 images as two folders of PNG files, for the image tutorial.

    python examples/tutorial_cifar_folders.py

It makes photos/ and test-photos/ here, and photos.csv and test-photos.csv with their labels.
CIFAR-10 is taken from $GBALD_DATA or ~/.cache/gbald, and downloaded if it is not there.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from gbald import datasets

CLASSES = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905


def write(name: str, images: np.ndarray, labels: np.ndarray) -> None:
    Path(name).mkdir(exist_ok=True)
    lines = ["id,label"]
    for number, (pixels, label) in enumerate(zip(images, labels, strict=False)):
        Image.fromarray(pixels).save(f"{name}/{number:04}.png")
        lines.append(f"{number:04}.png,{CLASSES[label]}")
    Path(f"{name}.csv").write_text("\n".join(lines) + "\n")


def main() -> None:
    try:
        cifar = datasets.load("cifar10_12k")  # a subset that begins with the same images
    except FileNotFoundError:
        cifar = datasets.load("cifar10", download=True, progress=True)
    write("photos", cifar.x[:1000], cifar.y)
    write("test-photos", np.asarray(cifar.x_test)[:500], np.asarray(cifar.y_test))


if __name__ == "__main__":
    main()
