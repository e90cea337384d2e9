"""solonet-vit's layers: the first blocks of DINOv2, and a small decoder that is told where the gaze is."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foveate.models.gaze.gt_vit import Block
from foveate.models.loading.dinov2 import HEAD_WIDTH
from foveate.models.segmentation.planes import ALL_PLANES

PATCH = 10
FROZEN_SHARE = 1 / 3
"""The share of the blocks that keep their pretrained weights. The gaze joins the tokens after them."""
_TAPS = 3
_DECODER_WIDTH, _DECODER_HEADS, _DECODER_BLOCKS = 128, 4, 2
_MIDDLE_WIDTH, _FINE_WIDTH = 48, 16
_WIDE_MARK = 4
_MARK_GAIN = 25.0
"""The softmax of this times a patch's mean mark leaves nearly all its weight on the patches at the gaze."""
_GAZE_GAIN = 0.1


class ViTLogits(NamedTuple):
    """solonet-vit's outputs for the object looked at."""

    mask: Tensor
    """N×1, at half the input's size."""
    classes: Tensor
    """N×C, with no class for the background."""


class SOLONetViT(nn.Module):
    """Maps `input_planes`, N×8×`side`×`side`, to the logits of the object looked at."""

    def __init__(self, *, side: int, depth: int, width: int, classes: int) -> None:
        super().__init__()
        self.grid = side // PATCH
        self.frozen = int(depth * FROZEN_SHARE)
        self.patch_embed = nn.Conv2d(3, width, PATCH, stride=PATCH)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + self.grid**2, width))
        self.blocks = nn.ModuleList(Block(width=width, heads=width // HEAD_WIDTH) for _ in range(depth))
        self.gaze_embed = nn.Conv2d(ALL_PLANES - 3, width, PATCH // 2, stride=PATCH // 2)
        nn.init.zeros_(self.gaze_embed.weight)
        nn.init.zeros_(self.gaze_embed.get_parameter("bias"))
        self.tapped = [max(0, depth - 1 - back * depth // 4) for back in reversed(range(_TAPS))]
        self.tap_norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.tapped)
        self.decoder = _Decoder(_TAPS * width)
        self.class_head = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, classes))

    def forward(self, planes: Tensor) -> ViTLogits:
        return self.decode(self.encode(planes), planes)[0]

    def encode(self, planes: Tensor) -> list[Tensor]:
        """The patches' tokens, N×T×width, after each of the blocks that the decoder reads."""
        patches = _tokens(self.patch_embed(planes[:, :3]))
        tokens = torch.cat([self.cls_token.expand(len(planes), -1, -1), patches], dim=1) + self.pos_embed
        outputs = []
        for index, block in enumerate(self.blocks):
            if index == self.frozen:
                marks = _GAZE_GAIN * _tokens(self.gaze_embed(F.avg_pool2d(planes[:, 3:], 2)))
                tokens = tokens + F.pad(marks, (0, 0, 1, 0))
            tokens = block(tokens)[0]
            outputs.append(tokens)
        return [outputs[at][:, 1:] for at in self.tapped]

    def decode(self, encoded: Sequence[Tensor], planes: Tensor) -> tuple[ViTLogits, Tensor]:
        """Also gives the mask's logit for each patch, N×1×T, under which the class head pools."""
        taps = [norm(tokens) for norm, tokens in zip(self.tap_norms, encoded, strict=True)]
        halved = F.avg_pool2d(planes, 2)
        mark = F.avg_pool2d(halved[:, _WIDE_MARK : _WIDE_MARK + 1], PATCH // 2)
        at_gaze = (_MARK_GAIN * mark.flatten(2)).softmax(dim=-1)
        mask, token_logits = self.decoder(torch.cat(taps, dim=2), at_gaze, planes, halved)
        pooled = [weights @ taps[-1] for weights in (at_gaze, token_logits.detach().softmax(dim=-1))]
        return ViTLogits(mask, self.class_head(torch.cat(pooled, dim=2)[:, 0])), token_logits


class _Decoder(nn.Module):
    """Compares each token with the one at the gaze, and then enlarges the result with the samples' help."""

    def __init__(self, features: int) -> None:
        super().__init__()
        width = _DECODER_WIDTH
        self.project = nn.Linear(features, width)
        self.place = nn.Conv2d(ALL_PLANES, width, PATCH // 2, stride=PATCH // 2)
        self.compare = nn.Linear(width, width)
        self.blocks = nn.ModuleList(Block(width=width, heads=_DECODER_HEADS) for _ in range(_DECODER_BLOCKS))
        self.norm = nn.LayerNorm(width)
        self.token_head = nn.Linear(width, 1)
        self.enlarge = nn.ConvTranspose2d(width, _MIDDLE_WIDTH, 2, stride=2)
        self.middle_stem = nn.Conv2d(ALL_PLANES, _MIDDLE_WIDTH, PATCH // 2, stride=PATCH // 2)
        self.middle = _convolutions(_MIDDLE_WIDTH, _MIDDLE_WIDTH, _FINE_WIDTH)
        self.fine_stem = nn.Conv2d(ALL_PLANES, _FINE_WIDTH, 3, padding=1)
        self.fine = _convolutions(_FINE_WIDTH, _FINE_WIDTH, 1)

    def forward(
        self, features: Tensor, at_gaze: Tensor, planes: Tensor, halved: Tensor
    ) -> tuple[Tensor, Tensor]:
        tokens = self.project(features)
        tokens = tokens + self.compare(tokens * (at_gaze @ tokens)) + _tokens(self.place(halved))
        for block in self.blocks:
            tokens = block(tokens)[0]
        tokens = self.norm(tokens)
        image = tokens.mT.unflatten(2, (planes.shape[2] // PATCH, -1))
        middle = self.middle(self.enlarge(image) + self.middle_stem(planes))
        enlarged = F.interpolate(middle, halved.shape[2:], mode="bilinear")
        return self.fine(enlarged + self.fine_stem(halved)), self.token_head(tokens).mT


def _convolutions(before: int, between: int, after: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ReLU(), nn.Conv2d(before, between, 3, padding=1), nn.ReLU(), nn.Conv2d(between, after, 1)
    )


def _tokens(image: Tensor) -> Tensor:
    return image.flatten(2).mT
