"""All that a report says, worked out once for the page, the exports and the JSON."""

from typing import Any

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.pass_sheet import SHEET_COLUMNS, sheet_beside
from edgecount.report.checks.corrections import correct_and_check
from edgecount.report.checks.hand_counts import check_hand_counts
from edgecount.report.estimate import estimate, suggest, usual_sides, visible_at
from edgecount.report.familiarity import unfamiliar_share
from edgecount.report.hand_counts import read_hand_counts
from edgecount.report.names import rename_rows
from edgecount.report.request import ReportRequest
from edgecount.report.rows.ground import Ground
from edgecount.report.rows.layout import Block
from edgecount.report.rows.sheet import sheet_blocks
from edgecount.report.rows.survey_rows import lay_out
from edgecount.report.rows.tally import RowTally, SideTally, Stretches, Tally
from edgecount.report.rows.track import GpsTrack
from edgecount.runtime.familiarity import UNFAMILIAR_SHARE
from edgecount.survey.reader import read_drives

FORMAT_VERSION = 1
ZONES = ("light", "medium", "heavy")
ZONE_BOUNDS = (0.85, 1.15)
"""Of the block's mean load. They are not thirds, so an even block is all medium."""
_ALWAYS_LEFT_OUT = ("outside_rows", "driven_again", "no_position")


def _rounded(value: float | None, digits: int = 3) -> float | None:
    return round(float(value), digits) if value is not None and np.isfinite(value) else None


class Findings:
    """The rows of the surveys that a request names, with their fruit and their crop."""

    def __init__(self, request: ReportRequest) -> None:
        self.request = request
        self.drives = read_drives(request.surveys, request.only_class)
        self.earlier_drives = (
            read_drives(request.before, request.only_class, or_its_own=True)
            if request.before
            else []
        )
        if {path.resolve() for path in request.surveys} & {p.resolve() for p in request.before}:
            raise EdgecountError("one survey is given for both dates.")
        self.checked = correct_and_check(self.drives + self.earlier_drives, request.corrections)
        self.blocks, self.tracks, self.ground = self._lay_out()
        if request.row_names:
            rename_rows(self.blocks, request.row_names)
        self.tally = Tally(self.blocks, self.drives, self.tracks)
        self.rows = self.tally.rows
        self.before: dict[RowTally, RowTally] = {}
        if self.earlier_drives:
            earlier = Tally(self.blocks, self.earlier_drives, self.tracks).rows
            self.before = dict(zip(self.rows, earlier, strict=True))
            if not any(now.sides and then.sides for now, then in self.before.items()):
                raise EdgecountError("the two dates have no row in common to compare.")
        self.stretches = {row: row.stretches(row.edges(request.stretch_m)) for row in self.rows}
        self.sides = usual_sides(self.rows)
        self.mean_load = {block: self._mean_load(self.rows_of(block)) for block in self.blocks}
        self.hand_counts, self.crop = [], None
        if request.hand_counts:
            self._refuse_unsound_yield()
            self.hand_counts = read_hand_counts(
                request.hand_counts, self.rows, request.stretch_m, request.tree_m, self.ground
            )
            visible = visible_at(self.hand_counts, self.sides)
            check_hand_counts(request.hand_counts, self.hand_counts, visible, self.sides)
            self.crop = estimate(self.rows, self.hand_counts, request.stretch_m)
        self.suggested = suggest([row for row in self.rows if row.block.mapped], request.stretch_m)
        self.row_crops = dict(zip(self.rows, self.crop.by_row, strict=True)) if self.crop else {}

    def _lay_out(self) -> tuple[list[Block], list[GpsTrack], Ground | None]:
        request, earlier = self.request, self.earlier_drives
        if request.passes:
            drives, unit = self.drives + earlier, request.units.length
            return (
                sheet_blocks(request.passes, drives, earlier, request.row_spacing_m, unit),
                [],
                None,
            )
        return lay_out(self.drives, request.rows, request.row_spacing_m, earlier, request.row_field)

    def _refuse_unsound_yield(self) -> None:
        visits = [visit for row in self.rows if not row.block.mapped for visit in row.row.visits]
        videos = {one.drive for one in visits if one.drive in self.drives and not one.drive.is_live}
        if len(videos) > 1:
            raise EdgecountError(
                "with no GPS, nothing says which videos are two sides of one row, and their fruit"
                f" would be in the yield twice. Fill in"
                f" {sheet_beside(videos.pop().survey)}, with the"
                f" columns {', '.join(SHEET_COLUMNS)}, and give it as --passes."
            )
        if guessed := [one for one in self.checked.offsets_guessed if one in self.drives]:
            raise EdgecountError(
                f"when {guessed[0].passes[0].source} begins in its GPS log is only a guess, with no"
                " stop or turn to check it by, so hand counts may be set against other trees. Give"
                " --gps and --gps-offset here."
            )

    def rows_of(self, block: object) -> list[RowTally]:
        """Gives that block's rows."""
        return [row for row in self.rows if row.block is block]

    def _mean_load(self, rows: list[RowTally]) -> float:
        seen = sum(self.stretches[row].seen.sum() for row in rows)
        return sum(row.count for row in rows) / seen if seen else np.nan

    @property
    def noun(self) -> str:
        """What was counted, by the names of its classes."""
        return self.request.only_class or " and ".join(self.drives[0].classes)

    @property
    def unfamiliar(self) -> bool | None:
        """Whether much of either date was counted in unfamiliar pictures, if that is known."""
        shares = [
            unfamiliar_share(one for drive in drives for one in drive.passes)
            for drives in (self.drives, self.earlier_drives)
        ]
        known = [share for share in shares if share is not None]
        return max(known) >= UNFAMILIAR_SHARE if known else None

    def zones(self, row: RowTally, parts: Stretches) -> list[str | None]:
        """Says whether each of these parts of the row is light, medium or heavy for its block."""
        bounds = np.multiply(ZONE_BOUNDS, self.mean_load[row.block])
        if not bounds[0] > 0:
            return [None] * len(parts.count)
        return [ZONES[bounds.searchsorted(load)] if load >= 0 else None for load in parts.load]

    def light_and_heavy(self, block: Block) -> tuple[list[str], list[str]]:
        """Names the block's light rows, the lightest first, and likewise its heavy ones."""
        mean = self.mean_load[block] or np.nan
        loads = {row.row.name: self._mean_load([row]) / mean for row in self.rows_of(block)}
        ranked = sorted((name for name in loads if loads[name] >= 0), key=loads.__getitem__)
        light = [name for name in ranked if loads[name] < ZONE_BOUNDS[0]]
        return light, [name for name in ranked[::-1] if loads[name] > ZONE_BOUNDS[1]]

    def area_m2(self, rows: list[RowTally]) -> float | None:
        """Gives the area of these rows, if their lengths and spacing are known."""
        if not all(row.block.mapped and row.block.spacing_m for row in rows):
            return None
        return sum(row.row.length * (row.block.spacing_m or 0) for row in rows)

    def change(self, rows: list[RowTally]) -> float | None:
        """Gives these rows' count over the earlier date's, on what both saw of the same sides."""
        now = then = 0
        for row in rows:
            earlier = self.before[row].sides if self.before else {}
            for name in row.sides.keys() & earlier.keys():
                sides: tuple[SideTally, SideTally] = row.sides[name], earlier[name]
                shared = (sides[0].seen & sides[1].seen) | (not row.block.mapped)
                counts = [int(shared[row.cells(side.along)].sum()) for side in sides]
                now, then = now + counts[0], then + counts[1]
        return now / then if then else None

    def totals(self, rows: list[RowTally]) -> dict[str, Any]:
        """Gives the `figures.RowTotals` of any set of rows."""
        seen, mapped = sum(self.stretches[row].seen.sum() for row in rows), rows[0].block.mapped
        count, length = sum(row.count for row in rows), sum(row.row.length for row in rows)
        possible = sum(
            row.row.length * (max(self.sides, len(row.sides)) if mapped else len(row.sides))
            for row in rows
        )
        record: dict[str, Any] = {
            "count": count if count or seen else None,
            "seen_share": _rounded(seen / possible if possible else 0),
            "length_m": _rounded(length, 1) if mapped else None,
            "per_m": _rounded(self.sides * count / seen, 2) if mapped and seen else None,
        }
        if self.crop:
            record["estimate"] = round(sum(self.row_crops[row] for row in rows))
        if self.before:
            earlier = [self.before[row] for row in rows if self.before[row].sides]
            record["before"] = sum(row.count for row in earlier) if earlier else None
            record["change"] = _rounded(self.change(rows))
        return record

    def _row_record(self, row: RowTally) -> dict[str, Any]:
        sides = {
            name: {"count": len(side.along), "seen_share": _rounded(side.seen.mean())}
            for name, side in row.sides.items()
        }
        return {"block": row.block.name, "row": row.row.name, **self.totals([row]), "sides": sides}

    def _crop_record(self) -> dict[str, Any] | None:
        if not (crop := self.crop):
            return None
        ends, kg = np.array([crop.total, crop.low, crop.high]), self.request.fruit_kg
        figures = {"fruit": ends.round()}
        if kg:
            figures |= {"tonnes": ends * kg / 1000, "bins": ends * kg / self.request.bin_kg}
            if area_m2 := self.area_m2(self.rows):
                figures["tonnes_per_ha"] = figures["tonnes"] * 1e4 / area_m2
        return {
            "factor": round(crop.factor, 4),
            "hand_counts": len(self.hand_counts),
            "filled_share": round(crop.filled_share, 3),
        } | {
            name: dict(zip(("total", "low", "high"), values.round(4).tolist(), strict=True))
            for name, values in figures.items()
        }

    def record(self) -> dict[str, Any]:
        """Gives the figures of `report.json`."""
        blocks = [
            {"block": block.name, "row_spacing_m": _rounded(block.spacing_m, 2)}
            | {"area_ha": _rounded((self.area_m2(rows) or np.nan) / 1e4)}
            | self.totals(rows)
            for block in self.blocks
            if (rows := self.rows_of(block))
        ]
        left_out = self.tally.left_out
        return {
            "format_version": FORMAT_VERSION,
            "count": self.tally.count,
            "raw_count": self.tally.raw_count,
            "unfamiliar": self.unfamiliar,
            "left_out": dict.fromkeys(_ALWAYS_LEFT_OUT, 0) | dict(+left_out),
            "row_behind": sum(one.row_behind for drive in self.drives for one in drive.passes),
            "passes": [
                {
                    "source": one.source,
                    "side": one.mount.side,
                    "gps_shift_s": round(drive.log_shift_s, 2),
                }
                for drive in self.drives
                for one in drive.passes
            ],
            "yield": self._crop_record(),
            "change": _rounded(self.change(self.rows)),
            "blocks": blocks,
            "rows": list(map(self._row_record, self.rows)),
            "suggested": [
                {"block": row.block.name, "row": row.row.name, "stretch": index + 1}
                for row, index in self.suggested
            ],
        }
