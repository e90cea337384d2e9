"""The streaming algorithm's decision: segment this frame, or reuse the last mask (SOLO §3.5)."""

from typing import NamedTuple

import torch
from torch import Tensor

from foveate.hw.graph import REUSE_CHECK
from foveate.hw.reference.reuse import Reason
from foveate.models.unit import Extent, Unit


class Reference(NamedTuple):
    """The last frame that was segmented. Comparing with it, and not the last one seen, catches slow drift."""

    preview: Tensor
    gaze: Tensor


class Decision(NamedTuple):
    run: Tensor
    """N booleans; false means reuse."""
    reason: Tensor
    """N values of `Reason`."""


class ReuseCheck(Unit):
    """Runs if the view changed; else reuses in a saccade; else runs if the gaze moved; else reuses.

    `alpha` bounds the previews' mean absolute difference, in a full scale of 1, and `beta_px` the gaze's
    movement in frame pixels. With both 0, every frame runs. `saccade` holds flags or logits.
    """

    kind = REUSE_CHECK

    def __init__(self, *, alpha: float = 0.05, beta_px: float = 20.0) -> None:
        super().__init__()
        self.alpha = alpha
        self.beta_px = beta_px

    def forward(self, preview: Tensor, gaze: Tensor, saccade: Tensor, reference: Reference) -> Decision:
        changed = (preview - reference.preview).abs().flatten(1).mean(dim=1) > self.alpha
        moved = (gaze - reference.gaze).square().sum(dim=1) > self.beta_px**2
        reason = torch.where(moved, int(Reason.GAZE_MOVED), int(Reason.STEADY))
        reason = reason.masked_fill(saccade > 0, int(Reason.SACCADE))
        reason = reason.masked_fill(changed, int(Reason.VIEW_CHANGED))
        if self.alpha == 0 and self.beta_px == 0:
            reason = torch.full_like(reason, int(Reason.REUSE_OFF))
        return Decision((reason != int(Reason.SACCADE)) & (reason != int(Reason.STEADY)), reason)

    def extent(self, inputs: list[Tensor]) -> Extent:
        preview = inputs[0]
        width = preview.shape[-1]
        return Extent(preview.numel() // width, width, sum(tensor.numel() for tensor in inputs))
