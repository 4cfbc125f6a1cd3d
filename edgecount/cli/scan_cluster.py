"""`edgecount scan --scheduler`"""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edgecount.capture.sequence import open_sequence
from edgecount.cli.scan_files import FilePass
from edgecount.cli.scan_report import ScanReport, Tally
from edgecount.cluster.jobs import Loading, scan_pass, survey_pass
from edgecount.cluster.spread import Cluster, Job
from edgecount.errors import EdgecountError
from edgecount.runtime.model import open_model
from edgecount.survey.merge import merge_part
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import ScanResult
from edgecount.unit.files import fingerprint


def _readable(
    passes: list[FilePass], report: ScanReport
) -> Iterator[tuple[FilePass, list[Path], str]]:
    """With each its files and its fingerprint."""
    for one in passes:
        try:
            sequence = one.open()
            if not sequence.files or sequence.files != open_sequence(one.source).files:
                raise EdgecountError("a cluster takes videos and whole folders of pictures.")
            yield one, sequence.files, fingerprint(sequence)
        except (EdgecountError, OSError) as error:
            report.add_failure(one.source, error)


def scan_on_cluster(
    address: str,
    passes: list[FilePass],
    loading: Loading,
    zoom: float | None,
    colour: bool,
    report: ScanReport,
) -> None:
    classes, readable = open_model(loading.model).card.classes, list(_readable(passes, report))
    jobs = (
        Job(scan_pass, (loading, one.source.absolute(), zoom, colour, one.mask), files)
        for one, files, _ in readable
    )
    with closing(Cluster(address)) as cluster:
        for (one, *_), done in zip(readable, cluster.results(jobs), strict=True):
            if isinstance(done, EdgecountError):
                report.add_failure(one.source, done)
            else:
                tally = Tally(classes, report.keeps_fruit).of(list(map(Fruit._make, done["fruit"])))
                report.add(replace(ScanResult(**done["result"]), source=str(one.source)), tally)


def survey_on_cluster(
    address: str,
    passes: list[FilePass],
    loading: Loading,
    zoom: float | None,
    colour: bool,
    report: ScanReport,
    writer: SurveyWriter,
    keyframes_mb: int,
) -> list[FilePass]:
    """Adds what the survey lacks. Returns the passes that are now in it, to be reported from it."""
    have = {key for (key,) in writer.now("SELECT key FROM drives")}
    readable = list(_readable(passes, report))
    new, present = (
        [(one, files) for one, files, key in readable if key not in have],
        [r[0] for r in readable],
    )

    def job(one: FilePass, files: list[Path]) -> Job:
        log = one.log and one.log._replace(name=str(one.log.beside(one.source).absolute()))
        place = one.source.absolute(), str(one.source)
        return Job(
            survey_pass,
            (loading, *place, zoom, colour, one.mask, one.mount, log, keyframes_mb),
            files,
        )

    with closing(Cluster(address)) as cluster, tempfile.TemporaryDirectory() as folder:
        for (one, _), done in zip(new, cluster.results(job(*each) for each in new), strict=True):
            if isinstance(done, EdgecountError):
                report.add_failure(one.source, done)
                present.remove(one)
            else:
                (part := Path(folder, "part")).write_bytes(done)
                merge_part(writer, part)
    return present
