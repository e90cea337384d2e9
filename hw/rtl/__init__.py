"""The accelerator's units, in Amaranth. Their ports are not a stable interface."""
