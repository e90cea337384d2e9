"""Scaling between a video's pixels and the sensor's frame."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.formats.images.photo import Letterbox


def resize_pixels(pixels: NDArray[np.uint8], size: tuple[int, int]) -> Image.Image:
    """Resizes a video frame, with a filter several times as fast as the one used for photos."""
    return Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0)


def to_sensor_frame(pixels: NDArray[np.uint8], fit: Letterbox) -> NDArray[np.uint8]:
    """Scales a video frame into the sensor's frame, with black bars where their shapes differ."""
    canvas = Image.new("RGB", fit.frame)
    canvas.paste(resize_pixels(pixels, fit.size), fit.offset)
    return np.array(canvas)


def resize_mask(mask: NDArray[np.bool_], size: tuple[int, int]) -> NDArray[np.bool_]:
    return np.array(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))


def to_video_mask(mask: NDArray[np.bool_], fit: Letterbox) -> NDArray[np.bool_]:
    """Crops the letterbox bars from a frame's mask, and scales it to the video's size."""
    return resize_mask(np.asarray(fit.cut(Image.fromarray(mask))), fit.photo)
