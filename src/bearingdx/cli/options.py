"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from ..errors import UsageError
from ..outputs import check_output, is_our_csv

if TYPE_CHECKING:
    from ..physics.bearing import Bearing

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
Group = Annotated[Literal[1, 2] | None, Parameter(help="ISO 20816-3 group: 1 over 300 kW, 2 from 15 to 300 kW.")]
Support = Annotated[Literal["rigid", "flexible"] | None, Parameter(help="ISO 20816-3 support class.")]


@Parameter(name="*", group="What a file may not say about itself")
@dataclass(frozen=True, kw_only=True)
class Facts:
    rate: Annotated[float | None, Parameter(help="Sample rate in Hz.")] = None
    rpm: Annotated[float | None, Parameter(help="Shaft speed; may be up to 6 % off.")] = None
    unit: Annotated[str | None, Parameter(help="g, m/s2, mm/s, in/s, um, V, mV or counts.")] = None
    channel: Annotated[str | None, Parameter(help="A channel's name, or its number from 1.")] = None
    sensitivity: Annotated[str | None, Parameter(help="Turns volts or counts into acceleration: 100mV/g.")] = None
    bearing: Annotated[str | None, Parameter(help="A catalogue name or size, such as 6205.")] = None
    geometry: Annotated[str | None, Parameter(help="balls=9,ball=7.94,pitch=39.04,angle=0")] = None
    orders: Annotated[str | None, Parameter(help="bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398")] = None

    def parsed_bearing(self) -> "Bearing | None":
        from ..physics.bearing import Bearing

        return Bearing.parse(self.bearing, self.geometry, self.orders)

    def known(self) -> dict[str, Any]:
        """As the library's keyword arguments."""
        names = ("rate", "rpm", "unit", "channel", "sensitivity")
        return {name: getattr(self, name) for name in names} | {"bearing": self.parsed_bearing()}


NO_FACTS = Facts()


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
