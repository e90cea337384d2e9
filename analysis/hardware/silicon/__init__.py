"""`foveate hw synth`: the accelerator as gates, and the cost model that is fitted to them."""
