"""The SimPy system: cameras, links, DRAM, processors and display. Its public names define a readout."""

from foveate.sim.schemes.readout import Look, Readout, Samples, Window

__all__ = ["Look", "Readout", "Samples", "Window"]
