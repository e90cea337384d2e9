"""Training segmenters, and scoring them on labelled photos."""
