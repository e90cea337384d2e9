"""The accelerator: operator graph, cycle model, energy and area."""
