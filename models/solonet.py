"""SOLONet (SOLO §3): saliency, sampling and segmentation, differentiable from end to end."""

from typing import NamedTuple

from torch import Tensor, nn

from foveate.models.features import resize
from foveate.models.gaze_map import gaze_map
from foveate.models.reverse_sampler import reverse_sample
from foveate.models.saliency import SaliencyNetwork
from foveate.models.sampler import Sampler, Size, sample_bilinear, sample_nearest, uniform_grid
from foveate.models.segmentation import SegmentationNetwork


class Segmentation(NamedTuple):
    """Everything here is in the warped space, h×w."""

    saliency: Tensor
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
    """

    def __init__(
        self, *, sample: Size, saliency: SaliencyNetwork, sampler: Sampler, segmentation: SegmentationNetwork
    ) -> None:
        super().__init__()
        self.sample = sample
        self.saliency = saliency
        self.sampler = sampler
        self.segmentation = segmentation

    def forward(self, image: Tensor, gaze: Tensor, *, saliency: Tensor | None = None) -> Segmentation:
        """A given `saliency`, such as the gaze-centred prior, takes the place of the network's."""
        frame = (image.shape[3], image.shape[2])
        if saliency is None:
            cells = uniform_grid(self.sample, device=image.device)
            saliency = self.saliency(sample_nearest(image, cells), gaze_map(gaze, cells, frame))
        grid = self.sampler(saliency)
        warped = (sample_bilinear if self.training else sample_nearest)(image, grid)
        mask, classes = self.segmentation(warped, gaze_map(gaze, grid, frame).to(warped.dtype))
        return Segmentation(saliency, grid, warped, resize(mask, (grid.shape[1], grid.shape[2])), classes)
