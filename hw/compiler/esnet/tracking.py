"""ESNet's first half, from the eye image to the gaze point and the saccade's logit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foveate.hw.compiler.backend.steps import IntegerEpilogue
from foveate.hw.compiler.esnet.settings import ANGLES, BYTES, GAZE_STEP_DEG, PIXELS, WORDS, ESNetSettings
from foveate.hw.compiler.graph.graph import Graph, GraphBuilder
from foveate.hw.compiler.numbers.rounding import IntegerLayer, saturating_scale
from foveate.hw.compiler.numbers.values import NumberFormat, Value
from foveate.hw.compiler.operators.attention import Attention, SelectTokens
from foveate.hw.compiler.operators.movement import Rearrange
from foveate.hw.compiler.operators.pointwise import Pointwise
from foveate.hw.compiler.operators.weighted import Linear
from foveate.hw.isa.numbers import Activation, Combine
from foveate.hw.reference import sfu
from foveate.hw.reference.index_map import Size
from foveate.hw.reference.sfu import Scale

GAZE_LAYERS = "gt_vit."
"""The prefix of the names of the gaze network's layers."""
HIDDEN_STEP = 1 / 127
DRIVE_SHIFT = 3
"""The RNN's input term has this many fewer fraction bits than tanh takes, so that in int16 it spans ±64."""


class SaccadeLayers(NamedTuple):
    """The saccade RNN in integers."""

    movement_gain: Scale
    """The factor that takes a change of the gaze's angles to int8."""
    input: IntegerLayer
    recurrent: IntegerLayer
    head: IntegerLayer


def converted(b: GraphBuilder, value: Value, wanted: NumberFormat) -> Value:
    """The value in another format. One of the two must have no zero point."""
    ratio = np.squeeze(value.numbers.step / wanted.step)
    offset = np.squeeze(wanted.zero) - np.rint(np.squeeze(value.numbers.zero) * ratio).astype(int)
    return b.add(Pointwise(IntegerEpilogue(saturating_scale(ratio), offset=offset)), value, formats=[wanted])


def gaze_graph_of(network: Graph, eye: Size) -> Graph:
    """Wraps an integer gaze network, which gives yaw and pitch in degrees, in ESNet's input and output.

    The result reads `eye`, unsigned bytes with a row for each line, and gives `angles` in the format
    `ANGLES`.
    """
    b, ((name, image),) = GraphBuilder(), network.inputs.items()
    b.layer = "input"
    pixels = converted(b, b.input("eye", *eye[::-1], PIXELS), image.numbers)
    (angles,) = b.include(network, {name: b.add(Rearrange.reshape(*image.shape[:2]), pixels)}).values()
    b.layer = b.nodes[-1].layer
    b.outputs["angles"] = converted(b, b.add(Rearrange.reshape(1, 2), angles), ANGLES)
    return b.graph()


def token_lists(graph: Graph) -> dict[str, Value]:
    """For each pruning, the value that lists its surviving tokens, as `kept0`, `kept1` and so on."""
    pruning = (node for node in graph.nodes if isinstance(node.operator, SelectTokens))
    return {f"kept{number}": node.outputs[1] for number, node in enumerate(pruning)}


def without_pruning(gaze: Graph) -> Graph:
    """The same graph, in which every token survives."""
    return gaze.with_nodes(
        node._replace(operator=replace(node.operator, threshold=0))
        if isinstance(node.operator, Attention) and node.operator.threshold
        else node
        for node in gaze.nodes
    )


def add_saccade_step(b: GraphBuilder, network: SaccadeLayers, angles: Value) -> Value:
    """Adds one step of the saccade RNN, and returns its logit.

    Its state is `angles` and `hidden`, and on a first frame it sees no movement.
    """
    b.layer = "saccade"
    last, hidden = b.input("angles", 1, 2, ANGLES), b.input("hidden", 1, len(network.recurrent.bias), BYTES)
    difference = IntegerEpilogue(combine=Combine.SUBTRACT, gain=network.movement_gain)
    moved = b.add(Pointwise(difference), angles, last, formats=[BYTES])
    moved = b.add(Pointwise(IntegerEpilogue(combine=Combine.MULTIPLY)), moved, b.input("seen", 1, 1, WORDS))
    b.outputs["angles"] = b.add(Rearrange.reshape(1, 2), angles)
    drive = b.add(Linear.of(network.input), moved, formats=[WORDS])
    gain = sfu.activation_gain(Activation.TANH, HIDDEN_STEP)
    step = IntegerEpilogue(
        combine=Combine.ADD, other_shift=DRIVE_SHIFT, activation=Activation.TANH, gain=gain
    )
    hidden = b.outputs["hidden"] = b.add(Linear.of(network.recurrent, step), hidden, drive)
    return b.add(Linear.of(network.head), hidden, formats=[WORDS])


def add_tracking(b: GraphBuilder, gaze: Graph, saccade: SaccadeLayers, settings: ESNetSettings) -> None:
    """Adds the half that reads `eye`.

    It gives `angles`, the gaze `point` in the frame's pixels, `saccade_logit`, the token lists and any other
    output of the gaze graph.
    """
    eye = b.input("eye", *gaze.inputs["eye"].shape[:2], PIXELS)
    outputs = dict(b.include(gaze, {"eye": eye}, GAZE_LAYERS))
    angles = outputs.pop("angles")
    b.outputs |= outputs | token_lists(gaze)
    b.outputs["saccade_logit"] = add_saccade_step(b, saccade, angles)
    scale = Scale.nearest(GAZE_STEP_DEG * settings.frame[0] / settings.field_of_view_deg)
    to_pixels = IntegerEpilogue(scale, offset=np.array(settings.frame) // 2)
    b.outputs["point"] = b.add(Pointwise(to_pixels), angles, formats=[WORDS])
