"""Options that several commands share."""

from dataclasses import make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ..errors import UsageError
from ..facts import FACTS, Fact, Facts, option_name
from ..outputs import check_output, is_our_csv

if TYPE_CHECKING:
    from ..diagnosis.sources import Source

Json = Annotated[bool, Parameter(help="Print only JSON, one object a line.")]
Report = Annotated[Path | None, Parameter(help="Write a self-contained HTML report here.")]
Csv = Annotated[Path | None, Parameter(help="Write the results as a CSV table here.")]
Overwrite = Annotated[bool, Parameter(help="Replace an existing output.")]
ModelFile = Annotated[Path | None, Parameter(help="A trained model: .safetensors or .onnx.")]
Route = Annotated[
    Path | None, Parameter(help="A CSV table that gives each file its machine, point, speed and bearing.")
]
Data = Annotated[str, Parameter(help="A manifest CSV, a folder with one sub-folder a label, or cwru, kaist or seu.")]
Ray = Annotated[str | None, Parameter(help="Run on the Ray cluster at this address.")]


def _as_option(name: str, fact: Fact) -> tuple[str, Any, None]:
    explained = f"{fact.help} Like {fact.example}" if fact.example else fact.help
    kind: Any = list[str] if fact.repeats else str
    return name, Annotated[kind | None, Parameter(name=option_name(name), help=explained)], None


if TYPE_CHECKING:
    FactOptions = Facts
else:  # every fact as an option that takes text, which Facts then reads
    _options = [_as_option(name, fact) for name, fact in FACTS.items()]
    FactOptions = Parameter(name="*", group="What a file may not say about itself")(
        make_dataclass(
            "FactOptions", _options, bases=(Facts,), namespace={"__module__": __name__}, frozen=True, kw_only=True
        )
    )
NO_FACTS = FactOptions()


def sources_of(paths: tuple[Path, ...], route: Path | None, facts: Facts) -> list[Source]:
    from ..diagnosis.sources import from_paths, from_route

    if bool(paths) == bool(route):
        raise UsageError(
            "name recordings or a --route, and not both" if route else "name a recording or a folder of them"
        )
    facts = Facts(**facts.given())  # worker processes need not know the options
    return from_route(route, facts) if route else from_paths(paths, facts)


def subject(paths: tuple[Path, ...], route: Path | None) -> str:
    """What a report is named after; empty where several paths were given."""
    return route.stem if route else paths[0].resolve().name if len(paths) == 1 else ""


def check_reports(inputs: list[Any], overwrite: bool, *, report: Path | None, csv: Path | None = None) -> None:
    """An input is never replaced. A CSV file that we did not write may be a recording, so it is only on request."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{report}: the name of a report must end in .html")
    if csv and csv.suffix.lower() != ".csv":
        raise UsageError(f"{csv}: the name of a table must end in .csv")
    inputs = [path for path in inputs if path]
    if report:
        check_output(report, inputs=inputs)
    if csv:
        check_output(csv, inputs=inputs, overwrite=overwrite or (csv.is_file() and is_our_csv(csv)))
