"""A photo and a gaze point on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from foveate.analysis.workload import Point
from foveate.configs.errors import InputError
from foveate.formats.photo import (
    DEFAULT_PHOTO_CREDIT,
    DEFAULT_PHOTO_GAZE,
    Fit,
    default_photo_path,
    read_photo,
)

Gaze = str | Sequence[float]


@dataclass(frozen=True)
class Scene:
    name: str
    size: tuple[int, int]
    gaze: Point
    """In pixels of the photo as displayed."""

    def gaze_in(self, frame: tuple[int, int]) -> Point:
        return Fit(self.size, frame).to_frame(self.gaze)


def parse_gaze(gaze: Gaze) -> Point:
    try:
        x, y = gaze.strip("()[] ").split(",") if isinstance(gaze, str) else gaze
        return float(x), float(y)
    except (TypeError, ValueError):
        raise InputError(
            f"gaze must be X,Y in pixels from the top left, such as 320,240; got {gaze!r}"
        ) from None


def load_scene(image: str | Path | None, gaze: Gaze | None) -> tuple[Scene, Image.Image]:
    """Without a gaze point, a user's photo is looked at in its centre."""
    point = None if gaze is None else parse_gaze(gaze)
    if image is None:
        path = default_photo_path()
        photo, name = read_photo(path), f"{path.name} ({DEFAULT_PHOTO_CREDIT})"
        point = point or DEFAULT_PHOTO_GAZE
    else:
        photo, name = read_photo(Path(image)), Path(image).name
    # A name that is not UTF-8 could not be written to a report.
    name = name.encode("utf-8", "replace").decode()
    scene = Scene(name, photo.size, point or (photo.width / 2, photo.height / 2))
    scene.gaze_in(photo.size)
    return scene, photo
