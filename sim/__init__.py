"""The SimPy system: cameras, links, DRAM, processors and display."""
