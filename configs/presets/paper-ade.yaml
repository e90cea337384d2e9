# The paper's design at its ADE20K sizes (SOLO §5, §5.1).
format: 1
extends: paper
workload: {frame: [512, 512], sample: [64, 64], classes: 150}
