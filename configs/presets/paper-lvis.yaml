# The paper's design at its LVIS sizes (SOLO §5, §5.1).
format: 1
extends: paper
workload: {frame: [640, 640], sample: [80, 80], classes: 1203}
