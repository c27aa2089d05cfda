"""The limits on a machine's velocity: its ISO class, what is bad in every class, and the user's own."""

from dataclasses import dataclass

from ..physics.levels import ZONE_BORDERS
from ..physics.machine import Machine


@dataclass(frozen=True)
class Limit:
    mm_s: float
    severity: str  # of a velocity over it
    meaning: str  # completes "The velocity is ..."


def velocity_limits(machine: Machine) -> list[Limit]:
    """Every limit that holds for this machine, the lowest first.

    A stated ISO class always holds. Without one, the most lenient class that the machine could be in holds,
    unless the user's own limits are higher, as a screen's or a piston machine's are.
    """
    own = [
        Limit(mm_s, severity, f"over this machine's {word} limit of {mm_s:g} mm/s")
        for mm_s, severity, word in ((machine.alert_mm_s, "medium", "alert"), (machine.alarm_mm_s, "high", "alarm"))
        if mm_s
    ]
    possible = [
        borders
        for (group, support), borders in ZONE_BORDERS.items()
        if machine.group in (None, group) and machine.support in (None, support)
    ]
    _, zone_c, zone_d = max(possible)
    if len(possible) == 1:
        standard = [
            Limit(zone_c, "medium", f"in ISO zone C (over {zone_c:g} mm/s)"),
            Limit(zone_d, "high", f"in ISO zone D (over {zone_d:g} mm/s)"),
        ]
    else:
        every = "in every class" if len(possible) == len(ZONE_BORDERS) else "in every class that it could be in"
        standard = [
            Limit(zone_c, "medium", f"in ISO zone C or D {every} (over {zone_c:g} mm/s)"),
            Limit(zone_d, "high", f"in ISO zone D {every} (over {zone_d:g} mm/s)"),
        ]
        if (usual := sorted(possible)[-2][1]) < zone_c:
            meaning = f"in ISO zone C or D (over {usual:g} mm/s), unless this is a large machine on flexible supports"
            standard.append(Limit(usual, "low", meaning))
        lowest_own = min((limit.mm_s for limit in own), default=0)
        replaced = {limit.severity for limit in own}
        standard = [limit for limit in standard if limit.mm_s >= lowest_own and limit.severity not in replaced]
    return sorted(own + standard, key=lambda limit: limit.mm_s)
