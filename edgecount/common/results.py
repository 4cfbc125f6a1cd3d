"""The base of what `api`'s functions give back."""

import keyword
from typing import TYPE_CHECKING, Any, ClassVar


class Result:
    """A dataclass whose attributes are the keys that its command prints with `--json`.

    A key that is a word of Python's own, such as `yield`, has an underscore after it.
    """

    _LEFT_OUT_IF_NONE: ClassVar[tuple[str, ...]] = ()

    def as_json(self) -> dict[str, Any]:
        """Gives the object that the command prints with `--json`."""
        return {
            name.removesuffix("_"): value
            for name, value in vars(self).items()
            if value is not None or name not in self._LEFT_OUT_IF_NONE
        }

    if not TYPE_CHECKING:  # which would take any misspelt attribute for one of these

        def __getattr__(self, name: str) -> Any:
            return self.__getattribute__(f"{name}_" if keyword.iskeyword(name) else name)
