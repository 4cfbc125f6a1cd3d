"""Numbers as spreadsheets write them in one country or another."""

import math
import re

_SPACE = re.compile(r"\s")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9],\d{3}")
_POINT_FOR_THOUSANDS = re.compile(r"-?\d{1,3}(\.\d{3})+,\d+")
_COMMA_FOR_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})+\.\d+")


class AmbiguousCommaError(ValueError):
    """The number could have a decimal comma, or a comma for thousands."""


def shows_decimal_comma(text: str) -> bool:
    """Says whether this number's comma can only be a decimal mark."""
    return "," in text and not (_MAYBE_THOUSANDS.fullmatch(text) or "." in text)


def parse_number(text: str, decimal_comma: bool) -> float:
    """Reads a number, or raises ValueError.

    The comma in 1,200 is read only if other numbers have shown a `decimal_comma`.
    """
    plain = _SPACE.sub("", text).replace("\N{MINUS SIGN}", "-")
    if "," in plain:
        if not decimal_comma and _MAYBE_THOUSANDS.fullmatch(plain):
            raise AmbiguousCommaError(f"is the comma in '{text}' a decimal mark? Save it without")
        if _POINT_FOR_THOUSANDS.fullmatch(plain):
            plain = plain.replace(".", "")
        plain = plain.replace(",", "" if _COMMA_FOR_THOUSANDS.fullmatch(plain) else ".")
    try:
        value = float(plain)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"'{text[:40]}' is not a number")
    return value
