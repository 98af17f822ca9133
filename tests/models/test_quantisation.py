import numpy as np
import pytest
import torch
from torch import nn

from leafdemo.models.runtime import Part
from leafdemo.models.sessions import open_session

WIDTH = 192


class Layer(Part):
    identity = "a layer"

    def __init__(self, weight):
        self.linear = nn.Linear(*weight.shape[::-1])
        self.linear.weight.data, self.linear.bias.data[:] = weight, 0.5

    def build(self):
        return self.linear, (torch.ones(1, 50, self.linear.in_features),)


@pytest.fixture
def errors(tmp_path):
    """Of each token's outputs in 8 bits, as a share of their size."""

    def measure(weight, tokens):
        (layer := Layer(weight)).convert(tmp_path)
        (rounded,) = open_session(tmp_path / "int8.onnx", 1).run(None, {"pixels": tokens.numpy()})
        exact = layer.linear(tokens).detach().numpy()
        return (np.linalg.norm(rounded - exact, axis=2) / np.linalg.norm(exact, axis=2))[0]

    torch.manual_seed(0)
    return measure


def test_a_large_token_does_not_erase_the_others(errors):
    tokens = torch.randn(1, 50, 4 * WIDTH)
    tokens[0, 0] *= 15
    tokens[0, 1] = 0
    assert 0 < errors(torch.randn(WIDTH, 4 * WIDTH), tokens).max() < 0.02


def test_a_huge_channel_does_not_erase_the_others(errors):
    tokens, weight = torch.randn(1, 50, WIDTH), torch.randn(4 * WIDTH, WIDTH)
    tokens[:, :, 7] *= 15
    weight[:, 7] /= 15
    assert 0 < errors(weight, tokens).mean() < 0.05


def test_the_largest_weights_and_inputs_do_not_overflow(errors):
    weight = torch.ones(WIDTH, WIDTH)
    weight[::2] *= -1
    assert errors(weight, torch.ones(1, 50, WIDTH)).max() < 0.01


def test_a_narrow_head_is_not_rounded(errors):
    assert errors(torch.randn(20, WIDTH), torch.randn(1, 50, WIDTH)).max() < 1e-5
