"""The sizes of a solonet-vit, as its weights file stores them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Size
from foveate.models.segmentation.vit.network import SOLONetViT


@dataclass(frozen=True, kw_only=True)
class ViTArchitecture:
    """The segmenter's layers, and the saliency network and sampler that were trained with it."""

    side: int
    depth: int
    width: int
    classes: tuple[str, ...]
    kernel_radius: int
    saliency_channels: int = 16

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "classes": tuple(stored["classes"])})

    def plain(self) -> dict[str, Any]:
        """The architecture as JSON data."""
        return {**asdict(self), "classes": list(self.classes)}

    @property
    def sample(self) -> Size:
        return self.side, self.side

    def build(self) -> SOLONetViT:
        return SOLONetViT(side=self.side, depth=self.depth, width=self.width, classes=len(self.classes))

    def build_saliency(self) -> SaliencyNetwork:
        return SaliencyNetwork(channels=self.saliency_channels)
