"""The integer reference against float, through the first 8 blocks of DINOv2-small on real photos.

The blocks have GT-ViT's shape. `pytest -s` prints the errors.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy import linalg, special
from torch.nn import functional as F

from foveate.hw.reference import sfu, tokens
from foveate.hw.reference.gemm import gemm
from foveate.hw.reference.sfu import Activation, Combine, Scale
from foveate.models.gt_vit import Block
from foveate.models.token_select import TokenSelect, importance, token_schedule

DEPTH, HEADS, WIDTH, PATCH, GRID = 8, 6, 384, 14, 14
HEAD = WIDTH // HEADS
SCHEDULE = token_schedule(1 + GRID**2, depth=DEPTH, prune_fraction=0.3)
CALIBRATION_PHOTOS, REPORTED_PHOTOS = 12, 24
GELU_LEAST = -0.17
MARGIN, HIDDEN_MARGIN, WIDE_MARGIN = 1.1, 1.5, 1.25
"""Room past the calibration's range: for int8 values, for GELU's long tail, and for int16 values."""
PIXEL_MEAN, PIXEL_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def array(tensor):
    return tensor.detach().double().numpy()


def whole(values):
    return np.rint(values).astype(np.int64)


def by_head(values):
    return values.reshape(len(values), HEADS, HEAD).transpose(1, 0, 2)


def patches(path):
    """196 patches of int8 pixels, centred on 128."""
    with Image.open(path) as photo:
        pixels = np.asarray(ImageOps.fit(photo.convert("RGB"), (GRID * PATCH,) * 2), dtype=np.int64) - 128
    return pixels.reshape(GRID, PATCH, GRID, PATCH, 3).transpose(0, 2, 4, 1, 3).reshape(GRID**2, -1)


class FloatNetwork:
    """The project's own blocks, holding DINOv2's weights."""

    def __init__(self):
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        saved = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
        # Pixel normalisation folds into the embedding.
        weight = array(saved["embeddings.patch_embeddings.projection.weight"].flatten(1)).T
        mean, deviation = (np.repeat(v, PATCH**2) for v in (PIXEL_MEAN, PIXEL_DEVIATION))
        self.weight = weight / (255 * deviation[:, None])
        self.bias = array(saved["embeddings.patch_embeddings.projection.bias"])
        self.bias += (128 / 255 - mean) / deviation @ weight
        positions = saved["embeddings.position_embeddings"][0]
        grid = F.interpolate(positions[1:].T.reshape(1, WIDTH, 37, 37), (GRID, GRID), mode="bicubic")
        self.positions = array(grid[0].flatten(1).T)
        self.first = array(saved["embeddings.cls_token"][0] + positions[:1])
        selects = [*(TokenSelect(keep=keep) for keep in SCHEDULE[1:]), None]
        self.blocks = [Block(width=WIDTH, heads=HEADS, select=select) for select in selects]
        for index, block in enumerate(self.blocks):
            layer = {k.split(".", 3)[3]: v for k, v in saved.items() if f".layer.{index}." in k}
            for kind in ("weight", "bias"):
                parts = [layer[f"attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
                layer[f"attn.qkv.{kind}"] = torch.cat(parts)
                layer[f"attn.proj.{kind}"] = layer[f"attention.output.dense.{kind}"]
            layer |= {f"ls{i}.gamma": layer[f"layer_scale{i}.lambda1"] for i in (1, 2)}
            assert set(block.load_state_dict(layer, strict=False).missing_keys) <= {"select.threshold"}

    def embed(self, pixels):
        return np.vstack([self.first, pixels @ self.weight + self.bias + self.positions])

    @torch.no_grad()
    def calibrate(self, photos):
        """Sets the thresholds, and returns for each block what its layers took and gave."""
        stream, alive = torch.tensor(np.stack([self.embed(photo) for photo in photos])).float(), None
        seen = []
        for block in self.blocks:
            taps = {}
            hooks = [
                module.register_forward_hook(
                    lambda _, given, result, name=name, taps=taps: taps.update(
                        {name: [t.flatten(0, 1).numpy() for t in (given[0], result)]}
                    )
                )
                for name, module in block.named_modules()
                if isinstance(module, torch.nn.Linear | torch.nn.LayerNorm)
            ]
            if block.select:
                hooks.append(block.select.register_forward_pre_hook(lambda s, given: s.calibrate(*given[1:])))
            stream, alive = block(stream, alive)
            for hook in hooks:
                hook.remove()
            seen.append(taps | {"peak": max(np.abs(taps["norm1"][0]).max(), float(stream.abs().max()))})
        return seen

    @torch.no_grad()
    def __call__(self, pixels):
        """The last block's features, and the tokens that are left after each block that prunes."""
        stream, kept = torch.tensor(self.embed(pixels)).float()[None], [np.arange(SCHEDULE[0])]
        for block in self.blocks:
            if block.select:
                attention = block.attn(block.norm1(stream), None)[1]
                kept.append(kept[-1][(importance(attention, None)[0] >= block.select.threshold).numpy()])
            stream, _ = block(stream)
        return array(stream[0]), kept[1:]


def rounded_weights(weight, inputs, block=64):
    """Rounds row by row, and lets the later rows absorb each one's error on these inputs (GPTQ)."""
    covariance = np.cov(inputs, rowvar=False, dtype=np.float32).astype(np.float64)
    covariance += 0.01 * covariance.diagonal().mean() * np.eye(len(weight))
    spread = linalg.solve_triangular(
        linalg.cholesky(covariance[::-1, ::-1]).T[::-1, ::-1], np.eye(len(weight))
    )
    spread /= spread.diagonal()[:, None]
    weight, errors = weight.copy(), np.zeros_like(weight)
    for start in range(0, len(weight), block):
        weight[start : start + block] -= spread[:start, start : start + block].T @ errors[:start]
        for row in range(start, min(start + block, len(weight))):
            wanted = weight[row] - spread[start:row, row] @ errors[start:row]
            weight[row] = np.rint(wanted).clip(-127, 127)
            errors[row] = wanted - weight[row]
    return whole(weight)


class Linear:
    """int8 weights with a step for each column, for inputs that stand for input · step + zero.

    The bias makes up for the weights' rounding at the mean of `samples`, which are real inputs.
    """

    def __init__(self, weight, bias, samples, step, zero=0.0):
        folded, inputs = weight * np.reshape(step, (-1, 1)), (samples - zero) / step
        self.step = np.abs(folded).max(axis=0) / 127
        self.weight = rounded_weights(folded / self.step, inputs)
        wanted = (samples.mean(axis=0) @ weight + bias) / self.step
        self.bias = whole(wanted - inputs.mean(axis=0) @ self.weight)

    def __call__(self, values):
        return gemm(values, self.weight, self.bias)


class NormedLinear:
    """A LayerNorm to int8, and the linear layer that it feeds."""

    def __init__(self, norm, linear, samples, stream_step, centre=0.0):
        low, high = samples.min(axis=0), samples.max(axis=0)
        weight = array(linear.weight).T
        step = (high - low) / 2 * MARGIN / 127
        self.offset = whole((array(norm.bias) - (high + low) / 2) / step)
        zero = array(norm.bias) - self.offset * step
        self.linear = Linear(weight, array(linear.bias) - centre, samples, step, zero)
        self.gain = sfu.layer_norm_gain(array(norm.weight), step)
        self.epsilon = sfu.layer_norm_epsilon(norm.eps, input_step=stream_step, length=WIDTH)
        self.exact = lambda x: normalized(x * stream_step, norm.eps) * array(norm.weight) / step + self.offset

    def __call__(self, stream, errors):
        normal = sfu.layer_norm(stream, self.gain, self.offset, epsilon=self.epsilon)
        errors["LayerNorm"].append(np.abs(normal - self.exact(stream).clip(-128, 127)).max())
        return self.linear(normal)


def normalized(values, epsilon=1e-6):
    return (values - values.mean(axis=-1, keepdims=True)) / np.sqrt(values.var(axis=-1)[:, None] + epsilon)


class IntegerBlock:
    def __init__(self, block, seen, stream_step):
        def to_stream(name, gamma, step, zero):
            layer = block.get_submodule(name)
            linear = Linear(array(layer.weight).T, array(layer.bias), seen[name][0], step, zero)
            return linear, Scale.nearest(linear.step * array(gamma) / stream_step)

        qkv = seen["attn.qkv"][1].reshape(-1, 3, WIDTH)
        low, high = qkv.min(axis=0), qkv.max(axis=0)
        # Softmax ignores a constant in K, and a constant in V passes through it.
        centre = (low + high) / 2 * [[0], [1], [1]]
        query, key, value = np.maximum(high - centre, centre - low).reshape(3, HEADS, HEAD) * MARGIN / 127
        # The steps of Q and K may differ by channel, so long as their product is one number a head.
        # K keeps its finest steps, because its errors do not average out of a token's importance.
        self.product_steps = (query * key).max(axis=1) / HEAD**0.5
        queries, keys = (by_head(qkv[:, part] - centre[part]) for part in (0, 1))
        peaks = np.array([np.abs(q @ k.T).max() for q, k in zip(queries, keys, strict=True)])
        self.score_steps = peaks / HEAD**0.5 * WIDE_MARGIN / 2**15
        steps = np.ravel([self.product_steps[:, None] * HEAD**0.5 / key, key, value])
        self.qkv = NormedLinear(block.norm1, block.attn.qkv, seen["norm1"][1], stream_step, centre.ravel())
        self.qkv_scale = Scale.nearest(self.qkv.linear.step / steps)

        reach = np.abs(seen["attn.proj"][0] - centre[2]).max(axis=0)
        mixed_step = reach * MARGIN / 127
        self.mixed_gains = value / mixed_step.reshape(HEADS, HEAD) / sfu.MAX_WEIGHT
        self.proj, self.proj_scale = to_stream("attn.proj", block.ls1.gamma, mixed_step, centre[2])
        self.threshold = round(float(block.select.threshold) * 2**15) if block.select else None

        self.fc1 = NormedLinear(block.norm2, block.mlp.fc1, seen["norm2"][1], stream_step)
        # GELU's range differs so much by channel that one step for all costs 10 to 30% of the MLP's result.
        reach = (HIDDEN_MARGIN * seen["mlp.fc2"][0].max(axis=0).clip(min=0.5) - GELU_LEAST) / 2
        self.hidden_step = reach / 127
        self.hidden_offset = -127 - whole(GELU_LEAST / self.hidden_step)
        zero = -self.hidden_offset * self.hidden_step
        self.fc2, self.fc2_scale = to_stream("mlp.fc2", block.ls2.gamma, self.hidden_step, zero)

    def attend(self, query, key, value, head, errors):
        scale = Scale.nearest(self.product_steps[head] / self.score_steps[head])
        scores = sfu.pointwise(gemm(query, key.T), scale, bits=16)
        result = sfu.softmax(scores, sfu.softmax_scale(self.score_steps[head]))
        sums = gemm(result.weights, value)
        exact = special.softmax(scores * self.score_steps[head], axis=1)
        errors["softmax weights"].append(np.abs(result.weights - 127 * exact / exact.max(1)[:, None]).max())
        errors["softmax probabilities"].append(np.abs(result.probabilities - 2**15 * exact).max())
        error = sfu.pointwise(sums, result.normalizers, gain=Scale.nearest(1 / 127)) - exact @ value
        errors["softmax·V"].append(np.abs(error).max())
        errors["softmax·V, rms"].append(np.sqrt(np.mean(error**2)))
        plain = np.rint(np.rint(exact * 127) @ value / 127) - exact @ value
        errors["int8 probabilities·V, rms"].append(np.sqrt(np.mean(plain**2)))
        mixed = sfu.pointwise(sums, result.normalizers, gain=Scale.nearest(self.mixed_gains[head]))
        return mixed, result.probabilities, exact

    def __call__(self, stream, errors):
        parts = map(by_head, np.split(sfu.pointwise(self.qkv(stream, errors), self.qkv_scale), 3, axis=1))
        heads = [self.attend(*qkv, head, errors) for head, qkv in enumerate(zip(*parts, strict=True))]
        mixed, probabilities, exact = zip(*heads, strict=True)
        sums = self.proj(np.hstack(mixed))
        stream = sfu.pointwise(sums, self.proj_scale, combine=Combine.ADD, other=stream, bits=16)
        kept = np.arange(len(stream))
        if self.threshold is not None:
            kept = tokens.surviving(tokens.importance(np.stack(probabilities)), self.threshold)
            wanted = np.flatnonzero(np.sum(exact, axis=(0, 1)) * 2**15 >= self.threshold)
            errors["kept"].append(overlap(kept, [0, *wanted]))
        stream = stream[kept]
        hidden = sfu.pointwise(
            self.fc1(stream, errors),
            sfu.activation_scale(self.fc1.linear.step),
            activation=Activation.GELU,
            gain=sfu.activation_gain(Activation.GELU, self.hidden_step),
            offset=self.hidden_offset,
        )
        return sfu.pointwise(
            self.fc2(hidden), self.fc2_scale, combine=Combine.ADD, other=stream, bits=16
        ), kept


class IntegerNetwork:
    def __init__(self, network, photos):
        seen = network.calibrate(photos)
        # One step for the whole residual stream.
        self.step = WIDE_MARGIN * float(max(block["peak"] for block in seen)) / 2**15
        self.embed = Linear(network.weight, network.bias, np.vstack(photos), 1.0)
        self.first, self.positions = whole(network.first / self.step), whole(network.positions / self.step)
        self.blocks = [IntegerBlock(*pair, self.step) for pair in zip(network.blocks, seen, strict=True)]

    def __call__(self, pixels, errors):
        scale = Scale.nearest(self.embed.step / self.step)
        placed = sfu.pointwise(self.embed(pixels), scale, combine=Combine.ADD, other=self.positions, bits=16)
        stream, kept = np.vstack([self.first, placed]), [np.arange(SCHEDULE[0])]
        for block in self.blocks:
            stream, chosen = block(stream, errors)
            kept.append(kept[-1][chosen])
        return stream * self.step, kept[1:-1]


def overlap(ours, theirs):
    """Intersection over union, so that a token too many counts like one too few."""
    return len(set(ours) & set(theirs)) / len(set(ours) | set(theirs))


def cosines(ours, theirs):
    return (normalized(ours) * normalized(theirs)).mean(axis=1)


@pytest.fixture(scope="module")
def measured(shared):
    def photos(folder, count):
        return [
            patches(path) for path in sorted((shared / "data/coco-scenes" / folder).glob("*.jpg"))[:count]
        ]

    network = FloatNetwork()
    integer = IntegerNetwork(network, photos("train2017", CALIBRATION_PHOTOS))
    errors, runs = defaultdict(list), defaultdict(list)
    for photo in photos("val2017", REPORTED_PHOTOS):
        (ours, our_kept), (theirs, their_kept) = integer(photo, errors), network(photo)
        _, our_rows, their_rows = np.intersect1d(our_kept[-1], their_kept[-1], return_indices=True)
        agreement = cosines(ours[our_rows], theirs[their_rows])
        runs["overlap"].append(overlap(our_kept[-1], their_kept[-1]))
        runs["also_ours"].append(len(their_rows) / len(their_kept[-1]))
        runs["also_floats"].append(len(our_rows) / len(our_kept[-1]))
        runs["decisions"].append(1 - len(set(our_kept[-1]) ^ set(their_kept[-1])) / SCHEDULE[0])
        runs["pruned"].append(1 - len(our_kept[-1]) / SCHEDULE[0])
        runs["float_pruned"].append(1 - len(their_kept[-1]) / SCHEDULE[0])
        runs["class_cosine"].append(agreement[0])
        runs["token_cosine"].append(agreement.mean())
    print()
    for name, values in (errors | {f"whole pass, {name}": v for name, v in runs.items()}).items():
        print(f"{name:28} least {min(values):8.4f}  mean {np.mean(values):8.4f}  most {max(values):8.4f}")
    return SimpleNamespace(errors=errors, **runs)


def test_layer_norm_is_within_two_steps(measured):
    assert max(measured.errors["LayerNorm"]) <= 2


def test_softmax_is_within_two_steps(measured):
    assert max(measured.errors["softmax weights"]) <= 2


def test_softmax_times_v_is_within_five_steps_and_one_rms(measured):
    errors = measured.errors
    assert max(errors["softmax·V"]) <= 5
    assert max(errors["softmax·V, rms"]) <= 1 < np.mean(errors["int8 probabilities·V, rms"])


def test_the_same_scores_keep_the_same_tokens(measured):
    assert min(measured.errors["kept"]) >= 0.95


def test_the_whole_pass_keeps_95_percent_of_floats_tokens(measured):
    assert np.mean(measured.pruned) == pytest.approx(0.3, abs=0.05)
    assert np.mean(measured.also_ours) >= 0.95
    # Keeping more than float does would make that easy.
    assert np.mean(measured.pruned) == pytest.approx(np.mean(measured.float_pruned), abs=0.02)


def test_the_final_features_agree(measured):
    assert min(measured.class_cosine) >= 0.99
    assert min(measured.token_cosine) >= 0.97
