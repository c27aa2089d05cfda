"""One diagnosis as a page shows it: a headline, what it was based on, and its figures."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..diagnosis.limits import velocity_limits
from ..diagnosis.result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, SEVERITIES, Diagnosis, Failure
from ..diagnosis.sources import Source
from ..physics.bearing import Bearing
from ..physics.levels import ZONE_BORDERS
from .figures import Figure
from .page import moment, number
from .signals import scalogram, speed_over_time, waveform
from .spectra import envelope_spectrum, named_faults, velocity_spectrum, whole_spectrum

FINDING_WORDS = {
    "high_vibration": "high vibration",
    "gear": "gear damage",
    "impacts": "unexplained impacts",
    "faint_lines": "faint fault lines",
    "electrical": "electrical tones",
}
# On a page with very many diagnoses, the spectra that carry the evidence get the room.
_POINTS_FOR_A_WAVEFORM, _POINTS_FOR_A_SCALOGRAM = 400, 4096


@dataclass(frozen=True)
class Evidence:
    """What the macro in evidence.html takes."""

    found: Diagnosis
    headline: str
    levels: dict[str, str]
    basis: dict[str, str]
    figures: dict[str, Figure]
    named: list[str]
    fault_words = FAULT_WORDS
    finding_words = FINDING_WORDS

    @classmethod
    def of(cls, found: Diagnosis, source: Source | None, points: int, time: datetime | None = None) -> Evidence:
        """With figures of at most `points` numbers each. `time` outranks the recording's own."""
        basis = _basis(found, source, time or found.start)
        return cls(found, headline(found), _levels(found), basis, _figures(found, points), named_faults(found))


def headline(result: Diagnosis | Failure) -> str:
    """The verdict and what else was seen, the more urgent first."""
    if isinstance(result, Failure):
        return "Could not be used"
    findings = [finding for finding in result.findings if finding.severity != "none"]
    kinds = [finding.kind for finding in findings]
    causes = [kind for kind in kinds if kind != "high_vibration"]
    seen = ", ".join(FINDING_WORDS.get(kind, kind) for kind in (causes if len(causes) > 1 else kinds))
    plain = {NO_FAULT: "no bearing fault found", INCONCLUSIVE: "bearing inconclusive"}
    if not seen:
        plain = {NO_FAULT: "no fault found", INCONCLUSIVE: "inconclusive"}
    faults = [FAULT_WORDS[fault] for fault in (result.verdict, *result.other_faults) if fault in FAULT_WORDS]
    verdict = f"{' and '.join(faults)} fault" if result.verdict in FAULT_WORDS else plain.get(result.verdict)
    parts = [verdict or f"model: {result.verdict}", seen]
    if findings and SEVERITIES.index(findings[0].severity) > SEVERITIES.index(result.bearing_severity):
        parts.reverse()
    text = "; ".join(filter(None, parts))
    return text[0].upper() + text[1:]


def _levels(found: Diagnosis) -> dict[str, str]:
    levels, unit = found.levels, found.unit or ""
    shown = {
        "RMS": f"{number(levels.rms)} {unit}",
        "Peak": f"{number(levels.peak)} {unit}",
        "Crest factor": number(levels.crest_factor),
        "Kurtosis": number(levels.kurtosis),
    }
    if levels.velocity_rms_mm_s is not None:
        shown["Velocity RMS"] = f"{number(levels.velocity_rms_mm_s)} mm/s"
        if levels.once_per_revolution is not None:
            shown["1× / 2×"] = f"{number(levels.once_per_revolution)} / {number(levels.twice_per_revolution)} mm/s"
    return shown | ({"ISO zone": found.iso_zone} if found.iso_zone else {})


def _basis(found: Diagnosis, source: Source | None, time: datetime | None) -> dict[str, str]:
    """All that a reader needs to check or repeat the diagnosis, years later."""
    listed = source and (source.cells.get("time") or source.cells.get("date"))
    unit = f"in {found.unit}" if found.unit else "unit not stated"
    basis = {
        "Recording": f"{Path(found.file or '').name}, channel {found.channel}: "
        f"{number(found.seconds)} s at {number(found.rate)} Hz, {unit}",
        "Recorded": listed or (moment(time) if time else "not stated"),
        "Sensitivity": str((source and source.facts.sensitivity) or ""),
        "Speed": _speed(found),
        "Bearing": _bearing(found, source),
        "Other bearings": "; ".join(
            f"{fitted.candidates[0].name}{_on(shaft.name)}: {_orders(fitted.candidates[0])}"
            for shaft in found.machine.shafts
            for fitted in shaft.bearings
            if found.geometry not in fitted.candidates or found.shaft not in (None, shaft.name)
        ),
        "Fits as well": ", ".join(found.other_bearings),
        "Known frequencies": _known_frequencies(found),
        "Velocity limits": _limits(found),
    }
    return {name: text for name, text in basis.items() if text}


def _speed(found: Diagnosis) -> str:
    if not found.rpm:
        return "not known"
    text = f"{found.rpm:.0f} rpm ({found.rpm / 60:.2f} Hz)"
    if curve := found.speed_curve:
        text += f", between {curve.rpm.min():.0f} and {curve.rpm.max():.0f}"
    if found.speed_source == "stated" and round(found.rpm) == round(found.stated_rpm or 0):
        return f"{text}, as stated"
    origin = f", from the {found.speed_source}" if found.speed_source != "stated" else ""
    return text + origin + (f"; stated as {found.stated_rpm:g}" if found.stated_rpm else "")


def _bearing(found: Diagnosis, source: Source | None) -> str:
    if not (bearing := found.geometry):
        return "not given"
    sizes = f" ({source.facts.geometry})" if source and source.facts.geometry else ""
    return f"{bearing.name}{sizes}{_on(found.shaft)}: {_orders(bearing)} times its shaft's speed"


def _on(shaft: str | None) -> str:
    return f" on the shaft {shaft}" if shaft else ""


def _orders(bearing: Bearing) -> str:
    return (
        f"{bearing.bpfo + bearing.bpfi:.0f} elements, BPFO {bearing.bpfo:.3f}, BPFI {bearing.bpfi:.3f}, "
        f"BSF {bearing.bsf:.3f}, FTF {bearing.ftf:.3f}"
    )


def _known_frequencies(found: Diagnosis) -> str:
    known = found.machine.known_orders()
    if not found.rpm or len(known) == 1:
        return ""
    return "; ".join(f"{each.name}: {each.order * found.rpm / 60:.1f} Hz ({each.order:.3g}×)" for each in known)


def _limits(found: Diagnosis) -> str:
    machine = found.machine
    if found.velocity_rms_mm_s is None:
        return "none applied, as the unit is not one of motion" if found.unit else "none applied without a unit"
    limits = ", ".join(f"{limit.severity} over {limit.mm_s:g}" for limit in velocity_limits(machine)) + " mm/s RMS"
    if machine.alert_mm_s or machine.alarm_mm_s:
        limits += ", with this machine's own limits"
    if not (machine.group and machine.support):
        return f"{limits}; no ISO 20816-3 class was given"
    borders = "zone B from {:g}, C from {:g}, D from {:g}".format(*ZONE_BORDERS[machine.group, machine.support])
    return f"{limits}; ISO 20816-3 group {machine.group}, {machine.support} support: {borders}"


def _figures(found: Diagnosis, points: int) -> dict[str, Figure]:
    """By title. The one that shows the most urgent thing comes first."""
    if not (views := found.views):
        return {}
    figures, smeared = {}, ", smeared by the changing speed" if found.speed_curve else ""
    if views.envelope and found.envelope:
        low, high = found.envelope.band_hz
        band = f"{low:.0f}–{high:.0f} Hz{', pre-whitened' if found.envelope.whitened else ''}"
        figures[f"Envelope spectrum ({band})"] = envelope_spectrum(found, views.envelope.thinned(points))
    if views.velocity:
        velocity = {f"Velocity spectrum{smeared}": velocity_spectrum(found, views.velocity.thinned(points))}
        figures = velocity | figures if found.severity != found.bearing_severity else figures | velocity
    if found.speed_curve:
        figures["Speed"] = speed_over_time(found.speed_curve)
    if points >= _POINTS_FOR_A_WAVEFORM or len(figures) < 2 or any(f.kind == "friction" for f in found.findings):
        figures[f"Spectrum{smeared}"] = whole_spectrum(found, views.spectrum.thinned(points))
    if points < _POINTS_FOR_A_WAVEFORM:
        return figures
    wave = views.waveform.thinned(points)
    band = f": the lowest and highest sample in each {number(1e3 * wave.step)} ms" if wave.is_band else ""
    figures[f"Waveform{band}"] = waveform(wave, found.unit)
    if wave.is_band:
        figures["Every sample around the highest peak"] = waveform(views.close_up.middle(points), found.unit)
    if points >= _POINTS_FOR_A_SCALOGRAM and found.levels.rms:
        figures["Scalogram around the highest peak"] = scalogram(views.close_up)
    return figures
