"""A short way to write a network for a test."""

from torch import nn


class Net(nn.Module):
    """A module whose forward pass is a function of its layers."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.layers = nn.ModuleDict(layers)
        self.function = forward

    def forward(self, x):
        return self.function(self.layers, x)
