"""Segmenters that are costed and scored as they are: solonet-vit, an ONNX file or a factory."""
