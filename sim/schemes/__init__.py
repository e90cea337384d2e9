"""The schemes, each of which is a readout and a processor for ESNet."""
