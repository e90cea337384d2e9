"""SOLONet (SOLO §3): saliency, sampling and segmentation, differentiable from end to end."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from foveate.models.lowering.features import resize, tensors_in
from foveate.models.sampling.frames import DenseFrames, Frames
from foveate.models.sampling.gaze_map import gaze_cues, gaze_map
from foveate.models.sampling.reverse_sampler import reverse_sample
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Sampler, Size, uniform_grid

NetworkInputs = Callable[[Tensor, Tensor, Tensor, Size], list[Tensor]]
"""Takes the samples, their grid, the gaze and the frame's size, and gives a segmentation network's inputs."""


def samples_and_cues(samples: Tensor, grid: Tensor, gaze: Tensor, frame: Size) -> list[Tensor]:
    return [samples, gaze_cues(gaze, grid, frame).to(samples.dtype)]


class Segmentation(NamedTuple):
    """SOLONet's outputs. The image and the mask are in the warped space of the samples, h×w."""

    grid: Tensor
    warped: Tensor
    mask_logits: Tensor
    class_logits: Tensor

    def label_map(self) -> Tensor:
        """The outer product of the class and mask probabilities, N×(C + 1)×h×w."""
        return self.class_logits.softmax(dim=1)[:, :, None, None] * self.mask_logits.sigmoid()

    def frame_mask(self, frame: Size) -> Tensor:
        """The mask's probability at the frame's full resolution, N×1×H×W."""
        return reverse_sample(self.mask_logits.sigmoid(), self.grid, frame)


class SOLONet(nn.Module):
    """Segments the object looked at in frames, N×3×H×W in 0..1. Gaze is N×2, (x, y) in frame pixels.

    Its saliency network and sampler are the ones in ESNet's `ReadPlanner`; the gaze comes from ESNet or a
    data set. It samples bilinearly in training, and otherwise reads whole pixels as the sensor does.

    The baselines are the same module. With no saliency network it averages the frame down, as AD and FR do,
    and without `gaze_guided` that network sees the preview alone, as LTD's does.
    """

    def __init__(
        self,
        *,
        sample: Size,
        saliency: SaliencyNetwork | None,
        sampler: Sampler,
        segmentation: nn.Module,
        inputs: NetworkInputs = samples_and_cues,
        gaze_guided: bool = True,
    ) -> None:
        super().__init__()
        self.sample = sample
        self.saliency = saliency
        self.sampler = sampler
        self.segmentation = segmentation
        self.inputs = inputs
        self.gaze_guided = gaze_guided

    def forward(
        self, image: Tensor | Frames, gaze: Tensor, *, saliency: Tensor | None = None
    ) -> Segmentation:
        """Samples and segments.

        A given `saliency`, such as the gaze-centred prior, takes the place of the saliency network's.
        """
        frames = DenseFrames(image) if isinstance(image, Tensor) else image
        cells = uniform_grid(self.sample, device=gaze.device).expand(len(gaze), -1, -1, -1)
        if saliency is None:
            if self.saliency is None:
                return self.segment(frames.average(self.sample), cells, gaze, frames.size)
            saliency = self.salient(frames.nearest(cells), gaze, frames.size)
        grid = self.sampler(saliency)
        warped = frames.bilinear(grid) if self.training else frames.nearest(grid)
        return self.segment(warped, grid, gaze, frames.size)

    def saliency_gaze(self, preview: Tensor, gaze: Tensor, frame: Size) -> Tensor:
        """The gaze map that the saliency network sees."""
        cells = uniform_grid((preview.shape[3], preview.shape[2]), device=gaze.device)
        looked_at = gaze_map(gaze, cells, frame)
        return looked_at if self.gaze_guided else torch.zeros_like(looked_at)

    def salient(self, preview: Tensor, gaze: Tensor, frame: Size) -> Tensor:
        """The saliency network's map for a preview and a gaze."""
        if self.saliency is None:
            raise ValueError("this network has no saliency network")
        saliency: Tensor = self.saliency(preview, self.saliency_gaze(preview, gaze, frame))
        return saliency

    def segment(self, warped: Tensor, grid: Tensor, gaze: Tensor, frame: Size) -> Segmentation:
        """Segments samples that were already taken on `grid`."""
        mask, *rest = tensors_in(self.segmentation(*self.inputs(warped, grid, gaze, frame)))
        classes = rest[0] if rest else mask.new_zeros(len(mask), 0)
        return Segmentation(
            grid, warped, resize(mask.float(), (grid.shape[1], grid.shape[2])), classes.float()
        )
