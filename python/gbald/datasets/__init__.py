"""The benchmark data of the two papers: loaders for published files, and generated shapes."""

from gbald.datasets._catalogue import load, names
from gbald.datasets._dataset import Dataset
from gbald.datasets._images import column_means
from gbald.datasets._shapes import make_noisy_shapes

__all__ = ["Dataset", "column_means", "load", "make_noisy_shapes", "names"]
