"""`--config FILE`: TOML whose keys are the command's flags. The command line wins over it."""

from pathlib import Path
from typing import Annotated, Any

import tomli
import typer

from edgecount.cli.output import printable

_READ_UNIT_FILES = ("doctor", "accept")  # they pass over the keys that only `serve` has


def _settings_by_key(command: Any) -> dict[str, tuple[Any, bool]]:
    """Each parameter, and whether the key is its negative form, as `no-gate` is."""
    known: dict[str, tuple[Any, bool]] = {}
    for parameter in command.params:
        for negative, flags in enumerate((parameter.opts, parameter.secondary_opts)):
            known |= {_key(flag): (parameter, bool(negative)) for flag in flags}
    del known["config"]
    return known


def _key(name: str) -> str:
    return name.lstrip("-").lower().replace("_", "-")


def _value(key: str, value: Any, parameter: Any, negative: bool) -> Any:
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise typer.BadParameter(f"'{key}' is {value!r}; write true or false, with no quotes.")
        return value != negative
    takes_many = parameter.multiple or parameter.nargs == -1
    values = value if takes_many and isinstance(value, list) else [value]
    if any(isinstance(each, bool | list | dict) for each in values):
        raise typer.BadParameter(f"'{key}' is {printable(value)}; write one number or quoted text.")
    # As text, so that a value is checked exactly as one on the command line is.
    texts = [str(Path(v).expanduser()) if str(v).startswith("~/") else str(v) for v in values]
    return texts if takes_many else texts[0]


def _load(context: typer.Context, path: Path | None) -> None:
    if path is None:
        return
    try:
        table = tomli.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"{path} cannot be read as UTF-8 TOML: {error}") from error
    known, defaults = _settings_by_key(context.command), {}
    served = set()
    if context.info_name in _READ_UNIT_FILES and context.parent:
        served = set(_settings_by_key(context.parent.command.commands["serve"]))  # type: ignore[attr-defined]
    for key, value in table.items():
        if _key(key) in served - known.keys():
            continue
        if _key(key) not in known:
            raise typer.BadParameter(f"{path} has '{key}', which is none of {', '.join(known)}.")
        parameter, negative = known[_key(key)]
        if parameter.name in defaults:
            raise typer.BadParameter(f"{path} sets '{key}' twice.")
        defaults[parameter.name] = _value(key, value, parameter, negative)
    context.default_map = defaults


Config = Annotated[
    Path | None,
    typer.Option(callback=_load, is_eager=True, help="A TOML file with these flags as its keys."),
]
