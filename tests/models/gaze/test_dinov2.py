"""GT-ViT started from DINOv2, against the `transformers` library's own model."""

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F
from transformers import Dinov2Config, Dinov2Model

from foveate.configs.errors import InputError
from foveate.models.gaze.dinov2 import gt_vit_from_dinov2


def test_features_equal_the_librarys_on_the_same_patches(tmp_path):
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=128, num_attention_heads=2, num_hidden_layers=9, image_size=518)
    theirs = Dinov2Model(config).eval().requires_grad_(False)
    for parameter in theirs.parameters():
        parameter.add_(0.05 * torch.randn_like(parameter))
    theirs.save_pretrained(tmp_path)
    ours, seen = gt_vit_from_dinov2(tmp_path), []
    ours.blocks[-1].register_forward_hook(lambda block, given, result: seen.append(result[0]))
    eye = torch.rand(1, 1, 224, 224)
    ours(eye)
    shrunk = F.interpolate(eye, 196, mode="bilinear")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    expected = theirs((shrunk - mean) / deviation, output_hidden_states=True).hidden_states[8]
    torch.testing.assert_close(seen[0], expected, atol=2e-3, rtol=0)


def test_files_that_are_not_dinov2_are_named(tmp_path):
    path = tmp_path / "other.safetensors"
    with pytest.raises(InputError, match="there is no file"):
        gt_vit_from_dinov2(str(path))
    path.write_text("text")
    with pytest.raises(InputError, match="not a whole safetensors file"):
        gt_vit_from_dinov2(path)
    save_file({"weight": torch.zeros(1)}, path)
    with pytest.raises(InputError, match="lacks 'embeddings.cls_token'"):
        gt_vit_from_dinov2(path)


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*names):
        raise ConnectionError

    monkeypatch.setattr("foveate.models.loading.dinov2.hf_hub_download", offline)
    with pytest.raises(InputError, match="facebook/dinov2-small cannot be fetched.*--initial"):
        gt_vit_from_dinov2()
