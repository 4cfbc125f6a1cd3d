"""Workbooks, and text as spreadsheets save it, for the small tables that people type."""

import csv
import io
from pathlib import Path

from edgecount.common.errors import EdgecountError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_EXCELS_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def sheets_as_text(path: Path) -> dict[str, str]:
    """Gives each sheet of a workbook as CSV, by its name. A text file is one sheet."""
    if path.suffix.lower() in _WORKBOOKS:
        return _workbook(path)
    from charset_normalizer import from_path

    text = from_path(path, cp_isolation=_EXCELS_ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise EdgecountError("it is neither text nor a workbook. Save it as .xlsx or CSV.", path)
    return {"": str(text).removeprefix("\ufeff")}


def _workbook(path: Path) -> dict[str, str]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_path(str(path))
        for name in book.sheet_names:
            text = io.StringIO()
            csv.writer(text, delimiter=";").writerows(
                [f"{cell:.12g}" if isinstance(cell, float) else cell for cell in cells]
                for cells in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            )
            sheets[name] = text.getvalue()
    except CalamineError as error:
        raise EdgecountError(f"it cannot be read as a workbook ({error}).", path) from error
    return sheets
