"""The `foveate` command: one thin module a command."""
