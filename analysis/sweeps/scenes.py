"""A sweep's photos and gaze points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from foveate.analysis.progress import progress
from foveate.analysis.scene import Scene, load_scene
from foveate.configs.errors import InputError, suggest
from foveate.formats.gaze_list import read_gaze_list
from foveate.formats.photo import photos_in

MAX_SCENES = 10_000

_GAZE_FILE = "gaze.csv"
_WORDS = ("photos", "gaze")


@dataclass(frozen=True)
class Scenes:
    scenes: tuple[Scene, ...]
    files: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()


def _load(entries: list[tuple[str, Path, Any]]) -> tuple[Scene, ...]:
    """From a place, a photo and a gaze each."""
    if len(entries) > MAX_SCENES:
        raise InputError(f"{entries[MAX_SCENES][0]}: past the limit of {MAX_SCENES:,} scenes")
    scenes, centred = [], {}
    with progress("Reading the photos", total=len(entries)) as advance:
        for place, path, gaze in entries:
            try:
                if path not in centred:
                    centred[path] = load_scene(path, None)[0]
                scenes.append(centred[path] if gaze is None else centred[path].looking_at(gaze))
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            advance(1)
    return tuple(scenes)


def _listed(photos: Path, gaze_file: Path) -> Scenes:
    folder, present = (photos, photos_in(photos)) if photos.is_dir() else (photos.parent, [photos])
    entries = [
        (row.place, folder / row.image.replace("\\", "/"), row.gaze) for row in read_gaze_list(gaze_file)
    ]
    if not photos.is_dir():
        entries = [(place, photos, gaze) for place, path, gaze in entries if path.name == photos.name]
        if not entries:
            raise InputError(f"{gaze_file}: no row is for {photos.name}")
    files = dict.fromkeys(path for _, path, _ in entries)
    left_out = [path for path in present if path not in files]
    names = ", ".join(path.name for path in left_out[:3]) + (
        f" and {len(left_out) - 3} more" if left_out[3:] else ""
    )
    warning = f"Left out, for want of a row in {gaze_file.name}: {names}."
    return Scenes(_load(entries), (gaze_file, *files), (warning,) if left_out else ())


def read_scenes(entry: Any, folder: Path, where: str) -> Scenes:
    """Relative paths start at `folder`. Without an entry, it is the scene of a plain `foveate run`."""
    entry = {} if entry is None else entry
    if not isinstance(entry, Mapping):
        raise InputError(
            f"{where}: scenes must be {{photos: a file or a folder, gaze: [X, Y] or a CSV file}}"
        )
    for word in entry:
        if word not in _WORDS:
            raise InputError(f"{where}: scenes has no `{word}`; {suggest(word, _WORDS)}")
    gaze, photos = entry.get("gaze"), entry.get("photos")
    is_file = isinstance(gaze, str) and "," not in gaze
    if photos is None:
        if is_file:
            raise InputError(f"{where}: a gaze file needs scenes.photos, the folder that its photos are in")
        try:
            return Scenes((load_scene(None, gaze)[0],))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    path = folder / Path(str(photos)).expanduser()
    if is_file:
        return _listed(path, folder / Path(str(gaze)).expanduser())
    if gaze is None and (path / _GAZE_FILE).is_file():
        return _listed(path, path / _GAZE_FILE)
    files = photos_in(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{where}: there are no photos in {path}")
    scenes = Scenes(_load([(where, file, gaze) for file in files]), tuple(files))
    if gaze is None and len(files) > 1:
        warning = f"Without a {_GAZE_FILE} the gaze is at each photo's centre, so they hardly differ."
        return replace(scenes, warnings=(warning,))
    return scenes
