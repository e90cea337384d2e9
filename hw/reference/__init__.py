"""The integer reference: what the RTL computes, bit for bit, in NumPy."""
