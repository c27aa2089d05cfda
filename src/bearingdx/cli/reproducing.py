"""reproduce."""

import re
from itertools import batched
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..errors import BearingdxError, UsageError, require_positive
from ..outputs import check_output, write_csv
from .display import emit, note, say, table
from .memory import keep_freed_memory
from .options import Json, Ray


def reproduce(
    name: Annotated[str, Parameter(name="TABLE", help="One of 'bearingdx list tables', or all.")],
    /,
    *,
    budget: Annotated[
        Literal["quick", "paper"], Parameter(help="paper: its epochs, repeats and image size.")
    ] = "quick",
    data: Annotated[str | None, Parameter(help="Your DATA, in place of the paper's.")] = None,
    other_data: Annotated[str | None, Parameter(help="For robustness: DATA from another rig, to test on.")] = None,
    arch: Annotated[tuple[str, ...], Parameter(help="Give this architecture a row too.")] = (),
    seeds: Annotated[int | None, Parameter(help="Repeats of each run.")] = None,
    out: Annotated[Path, Parameter(help="The folder for pages, tables and finished runs.")] = Path("bearingdx-results"),
    ray: Ray = None,
    json: Json = False,
) -> int:
    """Run one of the papers' experiments under its own protocol and our strict one. Run it again to resume."""
    from ..experiments.tables import TABLES

    if name != "all" and name not in TABLES:
        raise UsageError(f"unknown table {name!r}; choose all, or one of {', '.join(TABLES)}")
    require_positive(seeds=seeds)
    # Other data get their own files, beside those from the paper's.
    suffix = "-" + re.sub(r"\W+", "-", "/".join(Path(data).with_suffix("").parts[-2:])).strip("-") if data else ""
    stems = {each: out / f"{each}{suffix}" for each in (TABLES if name == "all" else [name])}
    for stem in stems.values():
        check_output(Path(f"{stem}.csv"), inputs=[data] if data else [])

    from ..experiments.reproduce import Store, estimate, execute, pending, plan
    from ..experiments.summary import COLUMNS, notes, summarise
    from ..report.experiments import experiment_page
    from ..report.page import write_page

    keep_freed_memory()
    plans = {}
    for each in stems:
        try:
            plans[each] = plan(TABLES[each], data, budget=budget, archs=arch, seeds=seeds, other_data=other_data)
        except BearingdxError as error:
            if name != "all":
                raise
            note(f"bearingdx: {each} is skipped: {error}")
    store = Store(out / "runs")
    jobs = pending(list(plans.values()), store)
    stored = len({key for each in plans.values() for key in each.jobs}) - len(jobs)
    note(f"{len(jobs)} runs to do, and {stored} already stored; about {estimate(jobs) / 60:.0f} min on this machine")

    done = 0
    for each, planned in plans.items():
        for run in execute(pending([planned], store), store, ray):
            done += 1
            note(f"run {done}/{len(jobs)}: {run.arch}, {run.protocol} protocol, seed {run.seed}")
        rows = summarise(planned, store)
        write_csv(Path(f"{stems[each]}.csv"), COLUMNS, rows)
        write_page(Path(f"{stems[each]}.html"), experiment_page(planned, store, rows, notes(planned, rows)))
        if json:
            for row in rows:
                emit({"table": each, **row})
            continue
        say("", planned.table.title)
        protocols = planned.table.protocols
        cells = batched(rows, len(protocols), strict=True)
        table(
            ("", "", "printed", *(f"{protocol} protocol" for protocol in protocols)),
            ([cell[0]["row"], cell[0]["column"], cell[0]["paper"], *(row["mean"] for row in cell)] for cell in cells),
        )
        say(*notes(planned, rows), f"Page: {stems[each]}.html")
    return 0 if len(plans) == len(stems) else 1
