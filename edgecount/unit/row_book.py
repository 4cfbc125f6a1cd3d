"""The rows of the survey in use, as the driver marks, undoes and renames them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from edgecount.common.errors import EdgecountError
from edgecount.common.files import write_whole
from edgecount.scanning.live import LiveRun
from edgecount.survey import marks
from edgecount.survey.store import SurveyError
from edgecount.survey.writer import SurveyWriter
from edgecount.unit import row_names
from edgecount.unit.survey_folder import SurveyFolder

_DOUBLE_TAP_S = 3.0


class RowBook:
    """The rows that have been marked, and the one that waits for the next recording."""

    def __init__(
        self,
        survey_folder: SurveyFolder,
        writing: Callable[[], AbstractContextManager[SurveyWriter]],
    ) -> None:
        """`writing` gives the writer of the survey in use, whether or not it is recording."""
        self._survey_folder, self._writing = survey_folder, writing
        self._waiting_file = survey_folder.folder / ".next-row"
        self.done: list[str] = []
        """The last is the row that is being driven."""
        self.reload()

    @property
    def waiting(self) -> str | None:
        """A row that was named while stopped. It begins with the next recording."""
        with suppress(FileNotFoundError):
            return self._waiting_file.read_text("utf-8", "replace")
        return None

    def reload(self) -> None:
        """Reads the rows again from the survey in use."""
        self._last_tap = "", -_DOUBLE_TAP_S
        try:
            self.done = marks.row_names(self._survey_folder.current)
        except (SurveyError, OSError):  # which recording will report
            self.done = []

    def carry_over(self) -> None:
        """Has the row that is being driven begin again with the next recording."""
        if self.done:
            with suppress(OSError):  # which recording will report
                write_whole(self._waiting_file, self.done[-1].encode())

    def forget_waiting(self) -> None:
        """Drops the name that was given while stopped."""
        self._waiting_file.unlink(missing_ok=True)

    def begin(self, run: LiveRun) -> None:
        """Marks the waiting row, if there is one, as a recording starts."""
        self.reload()
        if (name := self.waiting) and self.done[-1:] != [name]:
            run.mark_row(name, 0.0)
            self.reload()
        self.forget_waiting()

    def mark(self, typed: str, time_s: float, recording: LiveRun | None) -> None:
        """Marks a row at that time, or while stopped names the next. With no name it counts up."""
        typed = row_names.tidied(typed)
        last_typed, last_s = self._last_tap
        if recording and typed == last_typed and time_s - last_s < _DOUBLE_TAP_S:
            return
        name = row_names.as_spelt_before(typed, self.done) or row_names.next_name(self.done)
        if recording:
            recording.mark_row(name, time_s)
            self.reload()
            self._last_tap = typed, time_s
        else:
            write_whole(self._waiting_file, name.encode())

    def undo(self, name: str) -> None:
        """Takes back the last row.

        `name` is the row that the driver saw as last, which another phone may have changed.
        """
        if name != (self.waiting or next(reversed(self.done), None)):
            raise EdgecountError(f"Row {name} is not the last one, so it was not undone.")
        if self.waiting:
            self.forget_waiting()
        else:
            with self._writing() as writer:
                marks.remove_last_mark(writer)
        self.reload()

    def rename(self, old: str, typed: str) -> None:
        """Gives the row `old` the typed name.

        Of a name that was used twice, only the later is changed, which parts the two rows.
        """
        if old not in self.done:
            raise EdgecountError(f"There is no row {old} to rename.")
        if not (name := row_names.tidied(typed)):
            raise EdgecountError("A row needs a name.")
        index = len(self.done) - 1 - self.done[::-1].index(old)
        others = [*self.done[:index], *self.done[index + 1 :], self.waiting or ""]
        if name.casefold() in map(str.casefold, others):
            raise EdgecountError(f"There is a row {name} already. Choose another name.")
        with self._writing() as writer:
            marks.rename_mark(writer, index, name)
        self.reload()
