"""Count error and IDF1 beside ByteTrack, BoT-SORT and OC-SORT, on the same detections.

    python -m benchmarks.tracking FOLDER... [--spoil SEEDS | --model NAME]

Each FOLDER holds MOT folders. The peers get the sequence's frame rate, and BoT-SORT the pictures
where there are any. Their count is their number of identities. For each FOLDER, each peer is given
the buffer and the least track length with which it counts that FOLDER best.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import supervision
import trackers
from trackers.eval import aggregate_identity_metrics, compute_identity_metrics

from edgecount import Counter, Found, RowCounter
from edgecount.modelling.evaluation.boxes import overlaps
from edgecount.modelling.labels.identities import Identities, labelled_sequences
from edgecount.scanning.detectors import GivenDetections, ModelDetector
from edgecount.sources.frames import Frame
from edgecount.sources.recordings import open_recording
from edgecount.synthetic.box_row import spoiled

PEERS = {
    "ByteTrack": trackers.ByteTrackTracker,
    "BoT-SORT": trackers.BoTSORTTracker,
    "OC-SORT": trackers.OCSORTTracker,
}
BUFFERS = (5, 30, 150, 900)
"""Thirtieths of a second, for which a lost track is kept."""
LEAST_LENGTHS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45)

Tracks = list[tuple[np.ndarray, np.ndarray]]
"""Each frame's boxes and their identities."""


def ours(frames: list[Frame], detections: list[Found], threshold: float, colour: bool) -> Tracks:
    counted: list[int] = []
    counter = RowCounter(frames[0].size_wh, threshold, lambda f: counted.append(f.track), colour)
    pairs = zip(frames, detections, strict=True)
    identities = [counter.update(found, frame.bgr, frame.time_s) for frame, found in pairs]
    counter.finish()
    return [
        (found.boxes_or_squares()[np.isin(ids, counted)], ids[np.isin(ids, counted)])
        for found, ids in zip(detections, identities, strict=True)
    ]


def peer(
    name: str,
    frames: list[Frame],
    detections: list[Found],
    threshold: float,
    fps: float,
    buffer: int,
) -> Tracks:
    tracker, tracks = (
        PEERS[name](frame_rate=fps, lost_track_buffer=buffer, minimum_consecutive_frames=1),
        [],
    )
    for frame, found in zip(frames, detections, strict=True):
        # Our threshold goes to theirs for starting a track, so that both start from the same boxes.
        scores = np.interp(found.scores, (0, threshold, 1), (0, 0.7, 1))
        given = supervision.Detections(found.boxes_or_squares(), confidence=scores)
        result = tracker.update(given, frame.bgr if name == "BoT-SORT" else None)
        kept = result.tracker_id >= 0
        tracks.append((result.xyxy[kept], result.tracker_id[kept]))
    return tracks


def at_least(tracks: Tracks, frames: int) -> Tracks:
    identities, lengths = np.unique(np.concatenate([ids for _, ids in tracks]), return_counts=True)
    kept = identities[lengths >= frames]
    return [(boxes[np.isin(ids, kept)], ids[np.isin(ids, kept)]) for boxes, ids in tracks]


def runs(folder: Path, seeds: int, counter: Counter | None) -> Iterator[dict[str, Tracks]]:
    sequence = open_recording(folder)
    fps = sequence.fps or 30
    if seeds and fps < 29:
        return
    frames = list(sequence.frames())
    detector = ModelDetector(counter) if counter else GivenDetections(folder / "det/det.txt")
    plain, threshold = [detector(frame) for frame in frames], detector.record["threshold"]
    for found in [list(spoiled(plain, frames[0].size_wh, seed)) for seed in range(seeds)] or [
        plain
    ]:
        run = {
            "edgecount": ours(frames, found, threshold, colour=False),
            "edgecount --colour": ours(frames, found, threshold, colour=True),
        }
        for name, buffer in itertools.product(PEERS, BUFFERS):
            tracks = peer(name, frames, found, threshold, fps, buffer)
            run |= {f"{name}: {buffer}, {n}": at_least(tracks, n) for n in LEAST_LENGTHS}
        yield run


def identity_metrics(truth: Identities, tracks: Tracks) -> dict:
    labels = [truth.in_frame(number + 1) for number in range(len(tracks))]
    ious = [overlaps(true[0], own[0]) for true, own in zip(labels, tracks, strict=True)]
    true_ids, own_ids = ([ids.astype(int) for _, ids in side] for side in (labels, tracks))
    return compute_identity_metrics(true_ids, own_ids, ious)


def report(data: Path, seeds: int, counter: Counter | None) -> None:
    done = [
        (Identities(folder), run)
        for folder in labelled_sequences(data)
        for run in runs(folder, seeds, counter)
    ]
    total = sum(truth.count for truth, _ in done)
    errors = {
        name: [
            len(np.unique(np.concatenate([ids for _, ids in run[name]]))) - truth.count
            for truth, run in done
        ]
        for name in done[0][1]
    }
    best: dict[str, str] = {}
    for name in sorted(errors, key=lambda name: np.abs(errors[name]).sum()):
        best.setdefault(name.partition(":")[0], name)
    print(f"{data.name}: {total} labelled")
    for name in best.values():
        each = [identity_metrics(truth, run[name]) for truth, run in done]
        idf1, signed = aggregate_identity_metrics(each)["IDF1"], errors[name]
        print(f"  {name:20} error {np.abs(signed).sum() / total:6.1%}  IDF1 {idf1:.3f}  {signed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--spoil", type=int, default=0, help="seeds; on the 30 fps sequences only")
    parser.add_argument("--model", help="detect in the pictures, in place of det/det.txt")
    arguments = parser.parse_args()
    counter = Counter.load(arguments.model) if arguments.model else None
    for data in arguments.folders:
        report(data, arguments.spoil, counter)


if __name__ == "__main__":
    main()
