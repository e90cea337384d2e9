"""A segmentation network with its weights: what it is, how it is stored, and what it costs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from foveate.configs.errors import InputError
from foveate.formats.storage.weights import read_weights, write_weights
from foveate.hw.compiler.esnet.planning import SaliencyLayer
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.loading.stored import arrays_of, blaming_file, find_weights, load_arrays
from foveate.models.loading.user_network import names_factory
from foveate.models.lowering.execute import seeded
from foveate.models.quantize.saliency import quantize_saliency_network
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Sampler, Size
from foveate.models.segmentation.network import build_segmentation
from foveate.models.segmentation.solonet import SOLONet

KIND = "solonet"
METHODS = {
    "solo": "SOLONet",
    "ltd": "LTD, sampling learned without gaze",
    "ad": "AD, average downsampling",
    "fr": "FR, no warp at a high resolution",
}


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Everything that decides a segmentation network's layers and sizes, as its weights file stores it."""

    method: str
    backbone: str
    frame: Size
    sample: Size
    kernel_radius: int
    separable: bool
    saliency_channels: int
    classes: tuple[str, ...]

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """Reads an architecture from a weights file's card."""
        if stored["method"] not in METHODS:
            raise ValueError(f"the method {stored['method']!r} is unknown")
        plain: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**plain)

    def plain(self) -> dict[str, Any]:
        """The architecture as JSON data."""
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }

    @property
    def warps(self) -> bool:
        """Whether the network samples by saliency, and not uniformly."""
        return self.method in ("solo", "ltd")

    def build(self, *, pretrained: bool = False, assume_channels_first: bool = False) -> SOLONet:
        return SOLONet(
            sample=self.sample,
            saliency=SaliencyNetwork(channels=self.saliency_channels) if self.warps else None,
            sampler=Sampler(kernel_radius=self.kernel_radius, separable=self.separable),
            segmentation=build_segmentation(
                self.backbone,
                size=self.sample,
                classes=len(self.classes),
                pretrained=pretrained,
                assume_channels_first=assume_channels_first,
            ),
            gaze_guided=self.method == "solo",
        )


@dataclass(frozen=True)
class Segmenter:
    """A trained segmentation network, with its architecture and its weights file's card."""

    name: str
    architecture: Architecture
    network: SOLONet
    card: dict[str, Any]
    fixed_grid: bool = False
    """Whether it takes exactly `architecture.sample`. If not, that size follows the frame's proportions."""
    integer: ImportedNetwork | None = None
    """The segmentation network in int8, if its file holds that."""

    def classify(self, logits: Tensor) -> list[tuple[str, float]]:
        """The likeliest class and its probability, for each row of logits. A background class is left out."""
        if not (classes := self.architecture.classes):
            return [("object", 1.0)] * len(logits)
        confidences, numbers = logits[:, -len(classes) :].softmax(dim=1).max(dim=1)
        return [
            (classes[at], share) for at, share in zip(numbers.tolist(), confidences.tolist(), strict=True)
        ]

    def check_saliency(self) -> None:
        if self.network.saliency is None:
            kind = METHODS.get(self.architecture.method, "a network of your own")
            raise InputError(f"{self.name} has no saliency network: it is {kind}")

    @cached_property
    def integer_saliency(self) -> list[SaliencyLayer]:
        self.check_saliency()
        assert self.network.saliency is not None
        with blaming_file(Path(self.name)):
            ranges = self.card["saliency_ranges"]
            return quantize_saliency_network(
                self.network.saliency, ranges, gaze_guided=self.network.gaze_guided
            )


def save_segmenter(path: Path, architecture: Architecture, network: SOLONet, card: Mapping[str, Any]) -> None:
    write_weights(path, KIND, {**card, "architecture": architecture.plain()}, arrays_of(network, half=True))


def load_segmenter(name: str | Path, *, trusted_backbone: str | None = None) -> Segmenter:
    """Loads trained weights.

    A file never makes code run, so a `package.module:factory` backbone must also be named as
    `trusted_backbone`.
    """
    path = find_weights(name)
    card, arrays = read_weights(path, KIND)
    with blaming_file(path):
        architecture = Architecture.of(card["architecture"])
        if names_factory(architecture.backbone) and architecture.backbone != trusted_backbone:
            raise InputError(
                f"{path}: its backbone is {architecture.backbone}, which is code. If you trust it, name it "
                "as workload.backbone, or to `foveate evaluate` as --backbone"
            )
        with seeded():
            network = architecture.build()
            shapes = {key: tuple(value.shape) for key, value in network.state_dict().items()}
            if shapes != {key: array.shape for key, array in arrays.items()}:
                # The first release built its heads as if every backbone's maps had their channels first.
                network = architecture.build(assume_channels_first=True)
        load_arrays(network, arrays)
    return Segmenter(str(name), architecture, network.eval().requires_grad_(False), card)
