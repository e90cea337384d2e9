"""Training solonet-vit."""
