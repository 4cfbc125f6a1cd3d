"""Looking into surveys, and the clips that the toy model scans into them."""

from pathlib import Path

import cv2

from edgecount.survey.store import reading
from tests.fakes.camera import view_at


def rows(query, path="s.db"):
    with reading(Path(path)) as survey:
        return list(map(tuple, survey.execute(query)))


def write_clip(path, places_px):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 10, (256, 192))
    for x in places_px:
        video.write(view_at(x))
    video.release()
    return path
