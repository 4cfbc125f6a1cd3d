"""`api.scan`"""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from edgecount.api.arguments import (
    AnyPath,
    CameraWidth,
    DistanceM,
    Gain,
    Many,
    Megabytes,
    OffsetM,
    Positive,
    Score,
    ShutterMs,
    Zoom,
    as_path,
    many,
)
from edgecount.api.command import command
from edgecount.api.outcomes import OnError, Outcomes
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision, TrackerName
from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.mount_faults import MOUNT_FAULTS
from edgecount.common.pass_sheet import sheet_beside, write_blank_sheet
from edgecount.common.progress import Progress, ignore
from edgecount.runtime.familiarity import ADVICE
from edgecount.scanning.frame_files import FrameFiles
from edgecount.scanning.job import ScanJob
from edgecount.scanning.models import ModelChoice
from edgecount.scanning.result import ScanResult
from edgecount.scanning.rig import Rig
from edgecount.scanning.settings import ScanSettings
from edgecount.survey.summary import unplaced_videos

_log = logging.getLogger(__name__)

_BREAKS_NAMED = 10


@command
def scan(
    sources: Many[AnyPath] = None,
    *,
    demo: bool = False,
    model: AnyPath | None = None,
    detections: AnyPath | None = None,
    threshold: Score | None = None,
    method: TrackerName = defaults.TRACKER,
    matcher: AnyPath = defaults.MATCHER,
    colour: bool = False,
    csv: AnyPath | None = None,
    mot: AnyPath | None = None,
    video: AnyPath | None = None,
    out: AnyPath | None = None,
    keyframes_mb: Megabytes = defaults.KEYFRAMES_MB,
    gps: AnyPath | None = None,
    gps_offset: Many[float] = None,
    clock_offset: Many[str | float] = None,
    side: Many[str] = None,
    ahead: Many[OffsetM] = None,
    aside: Many[OffsetM] = None,
    distance: Many[DistanceM] = None,
    mask: Many[AnyPath] = None,
    seconds: Positive | None = None,
    rotate: Many[int] = None,
    width: CameraWidth = defaults.CAMERA_WIDTH_PX,
    shutter_ms: ShutterMs | None = None,
    gain: Gain | None = None,
    sensor_mode: Many[str] = None,
    scheduler: str | None = None,
    zoom: Zoom | None = None,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    progress: Progress = ignore,
    on_result: Callable[[ScanResult], None] = ignore,
    on_error: OnError | None = None,
) -> list[ScanResult]:
    """Counts each fruit once along a row, for each source.

    A live scan ends well on Ctrl-C. An argument about the cameras takes one value for all sources,
    or one for each. A recording that is cut off or partly unreadable still gives a result, whose
    `problems` say so.

    Args:
        sources: Videos, folders of pictures or surveys, one pass each; a camera's card, with a
            pass for each recording; or live cameras, such as csi://0.
        demo: Scans the built-in synthetic row instead.
        model: The default is `apple-boxes`.
        detections: A MOT file, in place of a model. A relative path is first looked for in each
            source.
        threshold: For given detections, the least score that would count in one photo.
        method: `memory` follows the whole row. The others are the papers', and compare two frames.
        matcher: The patch matcher for those two methods.
        colour: Whether colour settles matches that are in doubt.
        csv: A table to write, with a row for each fruit.
        mot: A MOT file to write, with the counted fruit's tracks.
        video: A marked video to write, named like NAME.marked.mp4.
        out: The survey to record into. It is added to, and has each recording only once.
        keyframes_mb: The most that a survey keeps of pictures.
        gps: A live receiver, a log for the videos, or a suffix such as `.nmea` for the log beside
            each. A video with a track of its own needs none.
        gps_offset: The seconds from the log's first fix to each video's first frame.
        clock_offset: How far the camera's clock is ahead of UTC, in hours or as `+10:00:45`. It
            places videos in one long log. The default is the time zone that fits the log.
        side: `left` or `right`: the way that each camera looks, as the driver sits.
        ahead: Metres from the antenna forwards to each camera.
        aside: Metres from the antenna to each camera, towards the side that it looks.
        distance: Metres from each camera to the row. With GPS, fruit that is much further off is
            never taken for the front row.
        mask: What each camera leaves out: edges such as `bottom=20% left=5%`, or a picture that is
            black there.
        seconds: Ends a live scan after this long.
        rotate: Degrees clockwise that make each live camera upright.
        width: Live frames are scaled down to this longer side.
        shutter_ms: The longest exposure of a CSI or USB camera.
        gain: A CSI camera's highest gain, or a USB camera's fixed one.
        sensor_mode: Each CSI or USB camera's mode, such as `1640x1232@30`, in place of its widest.
        scheduler: The address of a Dask cluster to spread the files over.
        zoom: Fixes the scale, which is otherwise found from the fruit. 2 suits objects of half the
            usual size.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        progress: Gets the share that is done, and a note.
        on_result: Gets each pass's result as it comes.
        on_error: Gets the error of each source that fails. Without it, `IncompleteError` is raised
            once the others are done.

    Returns:
        A result for each pass.
    """
    names = list(map(str, many(sources)))
    refuse_if(bool(names) == demo, "give videos, folders or cameras, or else --demo.")
    rig = Rig(
        side=many(side),
        ahead=many(ahead),
        aside=many(aside),
        distance=many(distance),
        mask=many(mask),
        rotate=many(rotate),
        width=width,
        shutter_ms=shutter_ms,
        gain=gain,
        sensor_mode=many(sensor_mode),
    )
    job = ScanJob(
        sources=names,
        models=ModelChoice(model, backend, precision, as_path(detections), threshold, matcher),
        settings=ScanSettings(method=method, colour=colour, zoom=zoom),
        rig=rig,
        gps=str(gps) if gps else None,
        gps_offsets_s=many(gps_offset),
        clock_offsets=many(clock_offset),
        seconds=seconds,
        scheduler=scheduler,
        survey=as_path(out),
        keyframes_mb=keyframes_mb,
        csv=as_path(csv),
        frame_files=FrameFiles(as_path(mot), as_path(video)),
    )
    outcomes = Outcomes(on_result, on_error)
    with closing(job.run(progress)) as passes:
        for outcome in passes:
            if isinstance(outcome, EdgecountError):
                outcomes.fail(outcome)
            else:
                outcomes.add(outcome)
                _log_doubts(outcome)
    if job.survey and not gps and job.survey.exists():
        _offer_pass_sheet(job.survey)
    return outcomes.results()


def _offer_pass_sheet(survey: Path) -> None:
    sources, sheet = unplaced_videos(survey), sheet_beside(survey)
    if sources and write_blank_sheet(sheet, sources):
        _log.info("With no GPS, fill in %s and give it to report as --passes.", sheet)


def _log_doubts(result: ScanResult) -> None:
    if result.breaks:
        _log.warning(
            "%s: the pictures do not overlap at %d break(s), before frame %s%s. Both sides are"
            " counted; fruit in between is not.",
            result.source,
            len(result.breaks),
            ", ".join(map(str, result.breaks[:_BREAKS_NAMED])),
            " and on" if len(result.breaks) > _BREAKS_NAMED else "",
        )
    if gaps := result.gaps:
        lost_s = sum(gap.end_s - gap.start_s for gap in gaps)
        _log.warning(
            "%s: nothing was seen for %.0f s, in %d gap(s).", result.source, lost_s, len(gaps)
        )
    if result.unfamiliar:
        _log.warning(
            "%s: its pictures are unlike those that the model learnt from, so the count may be far"
            " out. %s",
            result.source,
            ADVICE,
        )
    if fault := result.mount_fault:
        _log.error(
            "%s: the count is not to be trusted. The camera %s.", result.source, MOUNT_FAULTS[fault]
        )
    if result.dropped:
        _log.info("%s: %d frames gave way to newer ones.", result.source, result.dropped)
    if result.row_behind:
        _log.info("%s: %d more are in other rows.", result.source, result.row_behind)
    for problem in result.problems:
        _log.error("%s: %s. The count is of what could be read.", result.source, problem)
