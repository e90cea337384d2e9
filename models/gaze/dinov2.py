"""Starting GT-ViT from the first blocks of DINOv2."""

from pathlib import Path

import torch

from foveate.hw.reference.tokens import PATCH
from foveate.models.gaze.gt_vit import GTViT
from foveate.models.loading.dinov2 import DINOV2_SMALL, HEAD_WIDTH, block_state, embedding_state, read_dinov2
from foveate.models.loading.stored import blaming_file


def gt_vit_from_dinov2(initial: str | Path = DINOV2_SMALL) -> GTViT:
    """A network that takes grey pixels from 0 to 1, as wide as the DINOv2, with a head of zeros.

    `initial` is a name on the Hugging Face hub, a safetensors file, or a folder with model.safetensors.
    """
    path, saved = read_dinov2(initial)
    with blaming_file(path):
        width = saved["embeddings.cls_token"].shape[-1]
        network = GTViT(width=width, heads=width // HEAD_WIDTH)
        state = network.state_dict() | embedding_state(saved, grid=network.eye[0] // PATCH, patch=PATCH)
        state["patch_embed.weight"] = state["patch_embed.weight"].sum(dim=1, keepdim=True)
        for index in range(len(network.blocks)):
            state |= {f"blocks.{index}.{name}": value for name, value in block_state(saved, index).items()}
        state |= {name: torch.zeros_like(state[name]) for name in ("head.weight", "head.bias")}
        network.load_state_dict(state)
    return network
