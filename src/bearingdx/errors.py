"""Every error that bearingdx raises on purpose. A message is one line: what, why, and the remedy."""

import math
from importlib.util import find_spec


class BearingdxError(Exception):
    """The root of our errors."""


class InputError(BearingdxError, ValueError):
    """A file or signal cannot be used (exit status 1)."""


class UsageError(BearingdxError, ValueError):
    """An option is wrong, whatever the input (exit status 2)."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160]


def require_positive(**values: float | None) -> None:
    """Refuse any given option that is not a finite number above zero."""
    for name, value in values.items():
        if value is not None and not (math.isfinite(value) and value > 0):
            raise UsageError(f"{name.replace('_', ' ')} must be a number above zero, not {value}")


def require_extra(extra: str, *modules: str) -> None:
    """Say what to install when an optional part is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise BearingdxError(f'{module} is not installed; in the bearingdx folder run: pip install ".[{extra}]"')
