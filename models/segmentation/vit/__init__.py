"""solonet-vit: the segmenter on a pretrained vision transformer."""
