"""The sheet on which someone with no GPS says which side of which row each video is of."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edgecount.common.csv_files import write_csv

SHEET_COLUMNS = ("file", "row", "side", "direction", "length", "block", "row_spacing")


def sheet_beside(survey: Path) -> Path:
    """Gives the path of a survey's sheet."""
    return survey.with_name(f"{survey.stem}-passes.csv")


def write_blank_sheet(path: Path, sources: Sequence[str]) -> bool:
    """Writes a line for each source, unless someone has typed in the file. Says whether it did."""
    if path.exists():
        lines = path.read_bytes().splitlines()
        is_blank = all(line.endswith(b"," * (len(SHEET_COLUMNS) - 1)) for line in lines[1:])
        if not (is_blank and lines and lines[0].endswith(",".join(SHEET_COLUMNS).encode())):
            return False
    names = [PureWindowsPath(source).name for source in sources]
    files = names if len(set(names)) == len(names) else sources
    write_csv(path, SHEET_COLUMNS, ([file, *[""] * (len(SHEET_COLUMNS) - 1)] for file in files))
    return True
