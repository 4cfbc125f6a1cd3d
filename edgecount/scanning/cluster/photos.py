"""Counting photos on a cluster. A worker's results travel as JSON values."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.common.errors import EdgecountError, failure_of
from edgecount.runtime.photo_count import PhotoCount, count_photo
from edgecount.runtime.result import Density, Found
from edgecount.scanning.cluster.client import Cluster, Job
from edgecount.scanning.cluster.worker_model import WorkerModel
from edgecount.scanning.photos import CountedPhoto, Photo
from edgecount.sources.photos import read_photo

_ARRAYS = ("points_xy", "scores", "boxes_xyxy", "class_ids")


def _count_file(model: WorkerModel, path: Path, zoom: float | None) -> dict[str, Any]:
    found, size_wh, doubtful, flaw = count_photo(model.counter(), read_photo(path), zoom)
    arrays = {name: getattr(found, name) for name in _ARRAYS}
    return {name: values.tolist() for name, values in arrays.items() if values is not None} | {
        "density_sum": found.density.total if found.density else None,
        "size_px": found.size_px,
        "strangeness": found.strangeness,
        "size_wh": size_wh,
        "doubtful": doubtful,
        "flaw": flaw,
    }


def _as_photo_count(result: dict[str, Any]) -> PhotoCount:
    """Without the density's map."""
    boxes, total = "boxes_xyxy" in result, result["density_sum"]
    found = Found(
        np.reshape(result["points_xy"], (-1, 2)),
        np.array(result["scores"]),
        None if total is None else Density(np.zeros((0, 0)), 0, total),
        np.reshape(result["boxes_xyxy"], (-1, 4)) if boxes else None,
        np.array(result["class_ids"], int) if boxes else None,
        result["size_px"],
        result["strangeness"],
    )
    return PhotoCount(found, tuple(result["size_wh"]), result["doubtful"], result["flaw"])


def count_on_cluster(
    address: str, model: WorkerModel, photos: Sequence[Photo | EdgecountError], zoom: float | None
) -> Generator[CountedPhoto | EdgecountError, None, None]:
    """Gives what `count_each` would, from the Dask cluster at `address`."""
    paths = (photo.path for photo in photos if isinstance(photo, Photo))
    jobs = (Job(_count_file, (model, path.absolute(), zoom), [path]) for path in paths)
    with closing(Cluster(address)) as cluster:
        results = cluster.results(jobs)
        for photo in photos:
            if isinstance(photo, EdgecountError):
                yield photo
            elif isinstance(done := next(results), EdgecountError):
                yield failure_of(photo.path, done)
            else:
                yield CountedPhoto(photo, _as_photo_count(done), None)
