"""SAM 2.1 on a whole photo: the teacher that turns boxes into masks, and the yardstick for a gaze's mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from foveate.models.loading.devices import mixed_precision
from foveate.models.loading.pretrained import load_pretrained, load_weights, resolve_model_name

SAM_TINY = "facebook/sam2.1-hiera-tiny"
FULL_SIDE_PX = 1024
_PIXEL_MEAN, _PIXEL_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PROMPTS_AT_ONCE = 8


class Sam:
    """SAM 2.1, by its name on the hub or its folder. Photos are stretched to `side_px` a side."""

    def __init__(self, name: str = SAM_TINY, *, side_px: int = FULL_SIDE_PX) -> None:
        from transformers import Sam2Config, Sam2Model

        def load(name: str, options: dict[str, Any]) -> Any:
            config: Any = Sam2Config.from_pretrained(name, **options)
            config.prompt_encoder_config.image_size = side_px
            config.vision_config.backbone_feature_sizes = [[side_px // stride] * 2 for stride in (4, 8, 16)]
            return load_weights(Sam2Model, name, options, config=config)

        self.side_px = side_px
        self._model = (
            load_pretrained(resolve_model_name(name), "SAM 2", load, ()).eval().requires_grad_(False)
        )

    def masks_of_boxes(self, photo: Image.Image, boxes: Sequence[Sequence[float]]) -> NDArray[np.bool_]:
        """A mask of the photo's size for each box, which is [x, y, width, height]."""
        corners = torch.tensor(boxes).view(-1, 2, 2).cumsum(dim=1) * self._scale(photo)
        return self._masks(photo, "input_boxes", corners.flatten(1))

    def masks_at(self, photo: Image.Image, points: Sequence[Sequence[float]]) -> NDArray[np.bool_]:
        """For one click at each (x, y), that one of SAM's three masks which it expects to be best."""
        return self._masks(photo, "input_points", (torch.tensor(points) * self._scale(photo))[:, None])

    def macs(self) -> int:
        """The MACs of one photo with one click, as PyTorch counts them."""
        # The counter does not see into the fused attention of a CPU.
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            self.masks_at(Image.new("RGB", (2, 2)), [(1.0, 1.0)])
        return int(counter.get_total_flops()) // 2

    def _scale(self, photo: Image.Image) -> Tensor:
        return self.side_px / torch.tensor(photo.size)

    @torch.no_grad()
    def _masks(self, photo: Image.Image, kind: str, prompts: Tensor) -> NDArray[np.bool_]:
        pixels = torch.tensor(np.asarray(photo.resize((self.side_px,) * 2, Image.Resampling.BILINEAR))) / 255
        image = ((pixels - torch.tensor(_PIXEL_MEAN)) / torch.tensor(_PIXEL_DEVIATION)).movedim(-1, 0)[None]
        masks = []
        with mixed_precision(image.device):
            embeddings = self._model.get_image_embeddings(image)
            for some in torch.split(prompts, _PROMPTS_AT_ONCE):
                result = self._model(
                    image_embeddings=embeddings, multimask_output=kind == "input_points", **{kind: some[None]}
                )
                best = result.pred_masks[0, range(len(some)), result.iou_scores[0].argmax(dim=1)].float()
                masks.append(F.interpolate(best[None], photo.size[::-1], mode="bilinear")[0] > 0)
        return torch.cat(masks).numpy()
