"""Figures, drawn without pyplot so that a notebook's own state is left alone."""
