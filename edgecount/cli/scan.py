"""`edgecount scan`"""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from edgecount.capture.pipelines import live_kind
from edgecount.cli import field_options as field
from edgecount.cli import options, scan_setup
from edgecount.cli.config import Config
from edgecount.errors import EdgecountError


def scan(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Videos, folders or surveys, one pass each; or live: {field.CAMERA_HELP}"
        ),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Scan the built-in synthetic row.")] = False,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", help=f"{options.MODEL_HELP} Default: {scan_setup.SCAN_MODEL}."
        ),
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="A MOT file, in place of a model.")
    ] = None,
    threshold: scan_setup.Threshold = None,
    method: scan_setup.MethodOption = "memory",
    matcher: scan_setup.MatcherOption = "matcher",
    colour: scan_setup.Colour = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each fruit.")] = None,
    mot: Annotated[Path | None, typer.Option(help="Write the counted fruit's tracks.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Write a marked video: NAME.marked.mp4.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The survey to record into. It is added to, never replaced.")
    ] = None,
    keyframes_mb: field.KeyframesMb = 2000,
    gps: field.Gps = None,
    gps_offset: field.GpsOffset = None,
    side: field.Sides = None,
    ahead: field.Ahead = None,
    aside: field.Aside = None,
    distance: field.Distance = None,
    mask: field.Masks = None,
    seconds: Annotated[
        float | None, typer.Option(callback=options.positive, help="End a live scan after this.")
    ] = None,
    rotate: field.Rotate = None,
    width: field.Width = 1024,
    shutter_ms: field.Shutter = None,
    gain: field.Gain = None,
    sensor_mode: field.SensorModes = None,
    scheduler: options.Scheduler = None,
    zoom: options.Zoom = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count each fruit once along a row."""
    from edgecount.cli.scan_files import FilePass, passes_of, scan_file
    from edgecount.cli.scan_live import scan_live
    from edgecount.cli.scan_report import ScanReport
    from edgecount.survey.writer import open_writer
    from edgecount.unit.files import GpsLog, open_recorder

    names = sources or []
    cameras = [name for name in names if _is_camera(name)]
    passes = [] if cameras else passes_of(list(map(Path, names)))
    paths, count = [path for path, _ in passes], len(cameras or passes)
    for wrong, problem in (
        (bool(names) == demo, "give videos, folders or cameras, or else --demo."),
        (cameras and cameras != names, "scan live cameras and files apart."),
        (count > 1 and (mot or video), "--mot and --video take one source at a time."),
        (gps and not out, "--gps needs --out, the survey that keeps the track."),
        (gps_offset and (cameras or not gps), "--gps-offset is for a log beside a video."),
        ((out or cameras) and method != "memory", "surveys and cameras need the default --method."),
        (
            scheduler and (cameras or demo or detections or mot or video or method != "memory"),
            "--scheduler takes files, a model and the default --method, and no --mot or --video.",
        ),
        (cameras and (detections or colour), "--detections and --colour are for files."),
        (
            not cameras and (seconds or rotate or shutter_ms or gain or sensor_mode),
            "--seconds, --rotate, --shutter-ms, --gain and --sensor-mode are for live cameras.",
        ),
        (
            gps
            and count > 1
            and not cameras
            and Path(gps).suffix
            and len(gps_offset or ()) < count,
            "with one log for several videos, give --gps-offset for each.",
        ),
    ):
        if wrong:
            raise typer.BadParameter(problem)
    scan_setup.check_one_file_each(paths, detections)
    report = ScanReport(as_json, csv, mot, video)
    report.check_spares(paths, detections, out)
    rig = field.Rig(
        side, ahead, aside, distance, mask, rotate, width, shutter_ms, gain, sensor_mode
    )
    mounts, masks = rig.mounts(count, bool(gps)), rig.masks(count)
    loading = model or scan_setup.SCAN_MODEL, backend, precision
    with ExitStack() as owned:
        if cameras:
            stations = rig.open_stations(owned, cameras, bool(gps), loading, zoom)
        else:
            detector_for = scan_setup.open_detectors(
                owned, model, detections, threshold, zoom, backend, precision
            )
            how = scan_setup.open_method(owned, method, matcher, colour, backend, precision)
        writer = owned.enter_context(open_writer(out, keyframes_mb)) if out else None
        if cameras:
            scan_live(stations, gps, writer, seconds, report)
        logs = [
            GpsLog(gps, s) if gps else None
            for s in field.one_each("gps-offset", gps_offset, count, None)
        ]
        files = [
            FilePass(*one, mount, cut, log)
            for one, mount, cut, log in zip(passes, mounts, masks, logs, strict=False)
        ]
        if scheduler:
            from edgecount.cli.scan_cluster import Loading, scan_on_cluster, survey_on_cluster

            work = scheduler, files, Loading.of(*loading), zoom, colour, report
            if writer:
                files = survey_on_cluster(*work, writer, keyframes_mb)
            else:
                scan_on_cluster(*work)
                files = []
        for source, open_it, mount, cut, log in files:
            try:
                sequence, detector, recorder = open_it(), detector_for(source), None
                if writer:
                    recorder = open_recorder(
                        writer, source, sequence, detector, mount, cut, log, zoom
                    )
                scan_file(sequence, detector, how, cut, recorder, report)
            except (EdgecountError, OSError) as error:
                if writer:
                    writer.check()  # a full disk ends them all
                report.add_failure(source, error)
    report.finish()
    if report.failures:
        raise typer.Exit(1)


def _is_camera(name: str) -> bool:
    """A file may have ' ! ' in its name. Any other address is a mistyped camera."""
    return (bool(live_kind(name)) or "://" in name) and not os.path.isfile(name)
