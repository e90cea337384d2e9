# The paper's design at its Aria sizes (SOLO §5, §5.1). With HRNet, its tables use a 100×100 sample.
format: 1
extends: paper
workload: {frame: [960, 960], sample: [120, 120]}
