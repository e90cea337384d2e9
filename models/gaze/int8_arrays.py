"""Loading weights of the kind `gt-vit-int8`, one array for each of its constants, as an integer graph."""

from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np

from foveate.hw.compiler.backend.steps import ImageWindow, IntegerEpilogue
from foveate.hw.compiler.esnet.settings import ANGLES, BYTES, PIXELS, WORDS
from foveate.hw.compiler.graph.graph import Graph, GraphBuilder
from foveate.hw.compiler.numbers.rounding import IntegerLayer
from foveate.hw.compiler.numbers.values import Array, Value, constant
from foveate.hw.compiler.operators.attention import Attention, IntegerHead, SelectTokens
from foveate.hw.compiler.operators.movement import Concat, Rearrange
from foveate.hw.compiler.operators.pointwise import Pointwise
from foveate.hw.compiler.operators.rows import LayerNorm
from foveate.hw.compiler.operators.weighted import Convolution, Linear
from foveate.hw.isa.numbers import Activation, Combine
from foveate.hw.reference.index_map import Size
from foveate.hw.reference.sfu import Scale
from foveate.hw.reference.tokens import PATCH

_BLACK = -128
_ADDED = IntegerEpilogue(combine=Combine.ADD)


class ArrayReader:
    """Adds GT-ViT's layers to a graph, with the constants that the arrays hold under each layer's name."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        if wrong := [name for name, array in arrays.items() if array.dtype.kind != "i"]:
            raise ValueError(f"{wrong[0]} must be integers, not {arrays[wrong[0]].dtype}")
        self.arrays, self.b = arrays, GraphBuilder()

    def numbered(self, prefix: str, member: str) -> list[str]:
        return list(
            takewhile(lambda name: f"{name}.{member}" in self.arrays, (f"{prefix}.{at}" for at in count()))
        )

    def scale(self, name: str) -> Scale:
        return Scale(self.arrays[f"{name}.multiplier"], self.arrays[f"{name}.shift"])

    def layer(self, name: str, columns: slice = slice(None)) -> IntegerLayer:
        weight, bias = self.arrays[f"{name}.weight"], self.arrays[f"{name}.bias"]
        multiplier, shift = (
            np.broadcast_to(part, bias.shape)[columns] for part in self.scale(f"{name}.scale")
        )
        return IntegerLayer(weight[:, columns], bias[columns], Scale(multiplier, shift))

    def normed(self, name: str, stream: Value) -> Value:
        post = IntegerEpilogue(gain=self.scale(f"{name}.gain"), offset=self.arrays[f"{name}.offset"])
        return self.b.add(LayerNorm(int(self.arrays[f"{name}.epsilon"]), post), stream, formats=[BYTES])

    def block(self, name: str, stream: Value) -> Value:
        b, width, number = self.b, stream.channels, name.removeprefix("blocks.")
        b.layer = f"{number}.qkv"
        normal = self.normed(f"{name}.norm1", stream)
        qkv = [
            b.add(Linear.of(self.layer(f"{name}.qkv", slice(at * width, (at + 1) * width))), normal)
            for at in range(3)
        ]
        b.layer, threshold = f"{number}.attention", int(self.arrays[f"{name}.threshold"]) or None
        heads = tuple(
            IntegerHead(
                *(self.scale(f"{head}.{part}") for part in ("score_scale", "softmax_scale", "mixed_gain"))
            )
            for head in self.numbered(f"{name}.heads", "score_scale.shift")
        )
        b.add(
            Attention(1, len(heads), threshold=threshold, integer_heads=heads), *qkv, formats=[BYTES, WORDS]
        )
        b.layer, (mixed, *marks) = f"{number}.projection", b.nodes[-1].outputs
        stream = b.add(Linear.of(self.layer(f"{name}.proj"), _ADDED), mixed, stream, formats=[WORDS])
        if marks:
            b.layer = f"{number}.pruning"
            stream = b.add(SelectTokens(stream.rows), stream, *marks, formats=[WORDS, WORDS])
        b.layer, gain, offset = (
            f"{number}.mlp",
            self.scale(f"{name}.hidden_gain"),
            self.arrays[f"{name}.hidden_offset"],
        )
        post = IntegerEpilogue(activation=Activation.GELU, gain=gain, offset=offset)
        hidden = b.add(Linear.of(self.layer(f"{name}.fc1"), post), self.normed(f"{name}.norm2", stream))
        return b.add(Linear.of(self.layer(f"{name}.fc2"), _ADDED), hidden, stream, formats=[WORDS])


def graph_of_arrays(arrays: Mapping[str, Array], eye: Size) -> Graph:
    """GT-ViT's integer graph. It reads `eye` and gives `angles`, as a graph from `gaze_graph_of` does."""
    reader = ArrayReader(arrays)
    b, embed = reader.b, reader.layer("embed")
    b.layer = "embedding"
    image = b.add(
        Pointwise(IntegerEpilogue(offset=_BLACK)), b.input("eye", *eye[::-1], PIXELS), formats=[BYTES]
    )
    window = ImageWindow(eye, (-(-eye[0] // PATCH), -(-eye[1] // PATCH)), (PATCH, PATCH), (PATCH, PATCH))
    kernel = embed._replace(weight=embed.weight.reshape(PATCH, PATCH, 1, -1))
    patches = b.add(
        Convolution.of(kernel, _ADDED, window=window, padding_value=_BLACK),
        b.add(Rearrange.reshape(eye[0] * eye[1], 1), image),
        constant(arrays["positions"], WORDS),
        formats=[WORDS],
    )
    stream = b.add(Concat(1), constant(arrays["first"], WORDS), patches)
    for name in reader.numbered("blocks", "threshold"):
        stream = reader.block(name, stream)
    b.layer = "head"
    first = reader.normed("norm", b.add(Rearrange.reshape(1, stream.channels), stream))
    b.outputs["angles"] = b.add(Linear.of(reader.layer("head")), first, formats=[ANGLES])
    return b.graph()
