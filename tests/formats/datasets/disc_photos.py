"""Photos of a red and a blue disc, labelled in COCO's form."""

import json

import numpy as np
from PIL import Image, ImageDraw


def write_discs(folder, count, seed):
    rng, images, annotations = np.random.default_rng(seed), [], []
    folder.mkdir()
    for number in range(count):
        photo = Image.new("RGB", (96, 72), "grey")
        for category, (colour, left) in enumerate([("red", 0), ("blue", 48)], start=1):
            centre, radius = (left + rng.uniform(20, 28), rng.uniform(22, 50)), rng.uniform(11, 20)
            ring = (
                (centre + radius * np.array([[np.cos(a), np.sin(a)] for a in np.arange(0, 6.28, 0.3)]))
                .ravel()
                .tolist()
            )
            ImageDraw.Draw(photo).polygon(ring, fill=colour)
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": category, "segmentation": [ring]}
            )
        photo.save(folder / f"{seed}-{number}.png")
        images.append({"id": number, "file_name": f"{seed}-{number}.png", "width": 96, "height": 72})
    categories = [{"id": 1, "name": "red"}, {"id": 2, "name": "$blue^"}]
    (folder / "a.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return folder / "a.json", folder
