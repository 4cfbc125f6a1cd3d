"""The names of rows and blocks, as people type them."""

import re

from edgecount.common.errors import UsageError
from edgecount.report.rows.layout import Block


def plain_name(name: str) -> str:
    """Row 03, 3 and 3.0 are one row. A spreadsheet may keep the quote that we put before a sign."""
    name = re.sub(r"^(row|block)\s*(?=\S)", "", name.strip().lstrip("'").casefold())
    return re.sub(r"(?<![\d.,])0+(?=\d)|[.,]0+$", "", name)


def rename_rows(blocks: list[Block], text: str) -> None:
    """Renames rows by `text`: a name for each, a range such as `24-11`, or pairs such as `3=3A`."""
    rows = [row for block in blocks for row in block.rows]
    names = [name.strip() for name in re.split("[,;]", text) if name.strip()]
    if ends := re.fullmatch(r"(\d{1,5})\s*(?:-|\N{EN DASH}|to)\s*(\d{1,5})", text.strip()):
        first, last = map(int, ends.groups())
        names = list(
            map(str, range(first, last + 1) if first < last else range(first, last - 1, -1))
        )
    if all("=" in name for name in names):
        pairs = {plain_name(old): new.strip() for old, _, new in (n.partition("=") for n in names)}
        old_names = [plain_name(row.name) for row in rows]
        if unclear := [old for old in pairs if old_names.count(old) != 1]:
            raise UsageError(
                f"--row-names: the report has not one row that is called '{unclear[0]}'."
            )
        names = [pairs.get(old) or row.name for old, row in zip(old_names, rows, strict=True)]
    if len(names) != len(rows):
        raise UsageError(f"--row-names has {len(names)} names for {len(rows)} rows.")
    for row, name in zip(rows, names, strict=True):
        row.name = name
    for block in blocks:
        if len({plain_name(row.name) for row in block.rows}) < len(block.rows):
            raise UsageError("--row-names would give two rows of a block one name.")
