"""What the envelope spectra show beside damage to a bearing: faint lines, a gear's tooth, and other impacts."""

from bisect import bisect

from ..physics.evidence import Source
from ..physics.reading import Reading
from ..physics.signs import DAMAGE_SIZE, PROMINENT, is_locked
from .result import FAULT_WORDS, Finding
from .wording import rate_of

# Sound bearings have faint lines too. They are worth watching from this share of the size of damage, if sharp.
_WORTH_WATCHING, _SHARP_HARMONICS = 0.45, 3
# The summed depths from which a comb at a shaft's speed is a train of impacts, and a heavy one.
_IMPACTS_SIZE, _HEAVY_IMPACTS_SIZE = 0.9, 2.0
_SECOND_HARMONIC = 1.9  # from this multiple of the largest comb, another may be only its harmonics
_IMPACTS_KURTOSIS = 1.5  # of that comb's band
# Where random impacts are worth a word, low and medium, by the kurtosis of the widest bands.
_IMPACT_KURTOSES = (1.0, 4.0, 20.0)
_WIDEST_BANDS, _BY_CHANCE = 8, 5  # the whole band and its halves; standard deviations


def envelope_findings(reading: Reading) -> list[Finding]:
    """A named fault explains its own impacts and faint neighbours, but not a gear's."""
    if reading.named:
        return [finding for finding in _shaft_impacts(reading) if finding.kind == "gear" and _apart(reading)]
    return [*_faint_lines(reading), *(_shaft_impacts(reading) or _random_impacts(reading))]


def _apart(reading: Reading) -> bool:
    """Whether the strongest impacts are at another shaft's speed than that of the damaged bearing."""
    shaft = reading.evidence.sources[0].explanations[0].origin.shaft if reading.evidence.sources else None
    return shaft is not reading.signs[reading.named[0]].origin.shaft


def _faint_lines(reading: Reading) -> list[Finding]:
    faint = {fault: sign for fault, sign in reading.signs.items() if sign.source and not sign.doubtful}
    if not faint:
        return []
    lines = ", and ".join(
        f"the {FAULT_WORDS[fault]} frequency, {reading.evidence.hz(sign.comb.position):.1f} Hz, "
        f"with a depth of {sign.comb.depths.max():.0%}"
        for fault, sign in faint.items()
    )
    watched = any(
        sign.comb.size > _WORTH_WATCHING * DAMAGE_SIZE[fault] and sign.comb.harmonics >= _SHARP_HARMONICS
        for fault, sign in faint.items()
        if fault != "cage"
    )
    reason = f"There are real but shallow lines at {lines}. Sound bearings show such lines too."
    return [Finding("faint_lines", "low" if watched else "none", reason)]


def _shaft_impacts(reading: Reading) -> list[Finding]:
    """The largest train of impacts that keeps time with a shaft."""
    largest = max((source.comb for source in reading.evidence.sources), key=lambda comb: comb.size, default=None)
    if largest is None:
        return []
    trains = [
        source
        for source in reading.evidence.sources
        if source.comb.size > _IMPACTS_SIZE
        and source.comb.position < _SECOND_HARMONIC * largest.position
        and source.comb.kurtosis > _IMPACTS_KURTOSIS
        and source.comb.harmonics >= _SHARP_HARMONICS
        and source.comb.prominence > PROMINENT
        and (source.explanations[0].origin.kind == "shaft" or is_locked(source.comb))
    ]
    return [_train(max(trains, key=lambda source: source.comb.size), reading)] if trains else []


def _train(source: Source, reading: Reading) -> Finding:
    comb, likeliest = source.comb, source.explanations[0]
    severity = "medium" if comb.size > _HEAVY_IMPACTS_SIZE else "low"
    shaft = likeliest.origin.shaft
    if likeliest.origin.kind != "shaft" or shaft is None:
        reason = f"Impacts at {rate_of(comb.position, reading)} never slip, as from a gear or a belt on another shaft."
        return Finding("impacts", severity, reason)
    multiple = round(comb.position / likeliest.speed / shaft.ratio)
    geared = shaft.teeth or any(
        other.teeth and other.driven_by == shaft.name for other in reading.evidence.machine.shafts
    )
    which = f"shaft {shaft.name}" if shaft.name else "the shaft"
    often = "once" if multiple == 1 else f"{multiple} times"
    seen = f"Impacts repeat {often} a turn of {which} ({reading.evidence.hz(comb.position):.1f} Hz)"
    if geared and multiple == 1:
        return Finding("gear", "medium", f"{seen}, which points to a damaged tooth on its gear.")
    return Finding("impacts", severity, f"{seen}, as from looseness, a rub, vanes or a gear.")


def _random_impacts(reading: Reading) -> list[Finding]:
    envelopes = reading.evidence.envelopes
    kurtosis = float((envelopes.kurtosis - _BY_CHANCE * envelopes.kurtosis_scatter)[:_WIDEST_BANDS].max())
    step = bisect(_IMPACT_KURTOSES, kurtosis)
    if not step or reading.strangers or any(sign.doubtful for sign in reading.signs.values()):
        return []
    reason = "There are impacts that fit no fault frequency, as from stray knocks, cavitation or debris."
    return [Finding("impacts", ("none", "low", "medium")[step - 1], reason)]
