# `realistic` on a 2-D sensor: the ADCs and buffers share the pixels' layer and node, with wires for TSVs.
format: 1
extends: realistic
sensor: {stacking: 2d}
