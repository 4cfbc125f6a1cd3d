"""The whole of `scan`: check what is asked, open what it needs, and run each pass."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from edgecount.common import defaults
from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.output_paths import check_table_path
from edgecount.common.progress import Progress
from edgecount.scanning.camera_clock import parse_clock_offset
from edgecount.scanning.demo import DEMO_PASS
from edgecount.scanning.file_passes import FilePass, GpsChoice, passes_in, with_settings
from edgecount.scanning.files import FileScanner
from edgecount.scanning.frame_files import FrameFiles
from edgecount.scanning.fruit_table import fruit_table
from edgecount.scanning.live import camera_setups, open_cameras
from edgecount.scanning.live_scan import scan_cameras
from edgecount.scanning.models import ModelChoice
from edgecount.scanning.result import PassOutcome, ScanResult
from edgecount.scanning.rig import Rig
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.cameras.pipelines import is_camera
from edgecount.survey.writer import SurveyWriter, open_writer


@dataclass(frozen=True, kw_only=True)
class ScanJob:
    """What `api.scan` is asked for. With no sources, it is the demo."""

    sources: list[str]
    models: ModelChoice
    settings: ScanSettings
    """Those that all the passes share."""
    rig: Rig
    gps: str | None
    gps_offsets_s: list[float]
    clock_offsets: list[str | float]
    seconds: float | None
    scheduler: str | None
    survey: Path | None
    keyframes_mb: int
    csv: Path | None
    frame_files: FrameFiles

    def run(self, progress: Progress) -> Generator[ScanResult | EdgecountError, None, None]:
        """Gives each pass's result, or its error, as it comes."""
        refuse_if(
            self.gps and not self.survey, "--gps needs --out, the survey that keeps the track."
        )
        check_table_path(self.csv)
        scan = self._scan_cameras if any(map(is_camera, self.sources)) else self._scan_files
        with fruit_table(self.csv) as add_to_table, ExitStack() as owned:
            for outcome in scan(owned, progress):
                if isinstance(outcome, EdgecountError):
                    yield outcome
                else:
                    add_to_table(outcome)
                    yield outcome.result

    def _scan_cameras(self, owned: ExitStack, progress: Progress) -> Iterable[PassOutcome]:
        refuse_if(not all(map(is_camera, self.sources)), "scan live cameras and files apart.")
        refuse_if(self.settings.method != "memory", "cameras need the default --method.")
        refuse_if(
            self.models.detections or self.settings.colour or self.gps_offsets_s or self.scheduler,
            "--detections, --colour, --gps-offset and --scheduler are for files.",
        )
        refuse_if(self.clock_offsets, "--clock-offset is for files.")
        self._check_outputs([], len(self.sources))
        setups = camera_setups(self.rig, self.sources, self.settings.zoom, bool(self.gps))
        cameras = open_cameras(owned, setups, self.models)
        writer, keeps_fruit = self._open_survey(owned), bool(self.csv)
        return scan_cameras(
            cameras, self.gps, writer, self.seconds, self.frame_files, keeps_fruit, progress
        )

    def _scan_files(self, owned: ExitStack, progress: Progress) -> Iterable[PassOutcome]:
        refuse_if(
            self.seconds or self.rig.is_for_live_cameras,
            "--seconds, --rotate, --shutter-ms, --gain and --sensor-mode are for live cameras.",
        )
        refuse_if(self.gps_offsets_s and not self.gps, "--gps-offset is for a log beside a video.")
        refuse_if(
            self.clock_offsets and (self.gps_offsets_s or not self.gps),
            "--clock-offset places videos in a --gps log, in place of --gps-offset.",
        )
        refuse_if(
            self.survey and self.settings.method != "memory", "surveys need the default --method."
        )
        clock_offsets_s = list(map(parse_clock_offset, self.clock_offsets))
        gps = GpsChoice(self.gps, self.gps_offsets_s, clock_offsets_s)
        sources = passes_in(list(map(Path, self.sources))) or [[DEMO_PASS]]
        passes = [one for source in sources for one in source]
        paths = [one.path for one in passes]
        chapters = [chapter for one in passes for chapter in one.later_chapters]
        self._check_outputs(paths + chapters, len(passes))
        passes = with_settings(sources, self.settings, self.rig, gps)
        if self.models.detections:
            passes = [replace(one, by_fields=False) for one in passes]
        if self.scheduler:
            return self._scan_on_cluster(self.scheduler, passes, owned, progress)
        models = self.models.load(owned, paths, self.settings.method)
        scanner = FileScanner(models, self._open_survey(owned), self.frame_files, bool(self.csv))
        return owned.enter_context(closing(scanner.scan_each(passes, progress)))

    def _scan_on_cluster(
        self, address: str, passes: list[FilePass], owned: ExitStack, progress: Progress
    ) -> Iterable[PassOutcome]:
        models, is_default_method = self.models, self.settings.method == "memory"
        refuse_if(
            not (self.sources and is_default_method)
            or models.detections
            or self.frame_files != FrameFiles(),
            "--scheduler takes files, a model and the default --method, and no --mot or --video.",
        )
        from edgecount.scanning.cluster.passes import ClusterScanner, WorkerModel  # needs its extra

        model = WorkerModel.of(
            models.model or defaults.SCAN_MODEL, backend=models.backend, precision=models.precision
        )
        scanner = ClusterScanner(address, model, self._open_survey(owned), bool(self.csv))
        return owned.enter_context(closing(scanner.scan_each(passes, progress)))

    def _open_survey(self, owned: ExitStack) -> SurveyWriter | None:
        return (
            owned.enter_context(open_writer(self.survey, self.keyframes_mb))
            if self.survey
            else None
        )

    def _check_outputs(self, paths: list[Path], passes: int) -> None:
        """Raises if an output would replace an input or another output, or cannot hold it all."""
        mot, video, detections = (
            self.frame_files.mot,
            self.frame_files.video,
            self.models.detections,
        )
        refuse_if(passes > 1 and (mot or video), "--mot and --video take one source at a time.")
        inputs = [folder / detections for folder in (Path(), *paths)] if detections else []
        taken = {path.resolve() for path in paths + inputs}
        for output in filter(None, (self.csv, mot, video, self.survey)):
            if output.resolve() in taken or (output.name == "gt.txt" and output.exists()):
                raise EdgecountError("it is an input, or named twice. Give a new name.", output)
            taken.add(output.resolve())
