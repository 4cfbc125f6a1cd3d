"""Keeping cameras' passwords out of everything that is printed, stored or served."""

import re

# A password may hold any character, so all up to the last @ of a pipeline's element goes.
_IN_ADDRESS = re.compile(r"(?i)\b([a-z]+://|rtsps?:/)(?:(?! ! ).)*@")
_AS_SETTING = re.compile(
    r"""(?i)((?:password|passwd|passphrase|pwd|-pw|\bpass|token|\bauth)=)("[^"]*"|[^\s&]*)"""
)


def without_passwords(text: str) -> str:
    """Gives the text with `***` for each password in an address or a pipeline."""
    return _AS_SETTING.sub(r"\1***", _IN_ADDRESS.sub(r"\1***@", text))
