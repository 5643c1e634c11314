"""The one error that the lab's commands show to their user."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LabError(ValueError):
    """What the user asked for cannot be done. The message names the cause and the fix."""


def explain(error: "ValidationError") -> str:
    """Each fault on a line, after the field that it is in."""
    lines = []
    for fault in error.errors():
        field, text = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            text = "there is no such field"
        lines.append(f"{field}: {text}" if field else text)
    return "\n".join(lines)
