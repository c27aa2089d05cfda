"""The command line, a thin layer over the library. Commands import what they need only when they run."""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from .. import __version__
from ..errors import BearingdxError, UsageError, first_line
from . import demo, deploying, diagnosing, inspecting, learning, listing, reproducing, trending, watching
from .memory import few_collections

app = App(
    name="bearingdx",
    help="Find faults in rolling bearings from vibration recordings.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    demo.demo,
    inspecting.inspect,
    diagnosing.diagnose,
    trending.trend,
    learning.train,
    learning.evaluate,
    learning.adapt,
    reproducing.reproduce,
    deploying.export,
    watching.watch,
    deploying.serve,
    listing.list_,
)
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def run(arguments: Sequence[str]) -> int:
    """The exit status: 0 done, whatever the verdict; 1 some input could not be used; 2 wrong usage."""
    try:
        return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        return _fail(f"{' '.join(str(error).split())} See bearingdx --help.", 2)
    except BearingdxError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except ModuleNotFoundError as error:  # an install that only diagnoses leaves PyTorch out
        return _fail(f"{error.name} is not installed; in the bearingdx folder run: pip install .", 1)
    except KeyboardInterrupt as stop:
        return _fail("interrupted; what was finished is kept", 143 if isinstance(stop, _Terminated) else 130)
    except BrokenPipeError:  # the reader has what it wanted, as with head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OSError, MemoryError) as error:
        return _fail(first_line(error), 1)


def _fail(message: str, status: int) -> int:
    from .display import printable

    print(f"bearingdx: {printable(message)}", file=sys.stderr)
    return status


class _Terminated(KeyboardInterrupt):
    """A scheduler or a shutdown stops us as Ctrl-C does, so that the same results are kept."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with few_collections():
        status = run(sys.argv[1:])
    sys.exit(status)
