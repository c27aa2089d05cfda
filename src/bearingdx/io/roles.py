"""What each column is. This is decided here, once, for every format."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from ..units import MOTION, quantity
from .limits import FIRST_VALUES
from .stated import field_key, stated
from .tables import Column
from .tachometers import is_pulse_train
from .timing import could_be_clock, rises

VIBRATION, CLOCK, INDEX, SPECTRUM = "vibration", "clock", "index", "spectrum"
SPEED, TACHOMETER, PULSE_TIMES = "speed", "tachometer", "pulse times"
TEXT, EMPTY, SETTING, FREQUENCY_AXIS = "text", "empty", "setting", "frequency axis"
SHORT_LIST, RAMP = "short list", "ramp"
_NO_SIGNALS = (CLOCK, INDEX, SPEED, PULSE_TIMES, TEXT, EMPTY, SETTING, FREQUENCY_AXIS, SPECTRUM, SHORT_LIST, RAMP)

# The words of names, by role. Of several in a name the last counts: "sensor temp", "motor vibration".
_WORDS = {
    VIBRATION: "acc|accel|acceleration|accelerometer|acc[xyz]|vib|vibration|velocity|vel|beschleunigung|加速度|振动",
    SPECTRUM: "spectrum|spectra|spektrum|fft|psd|频谱",
    SPEED: "speed|rpm|drehzahl|转速",
    TACHOMETER: "tach|tacho|tachometer|keyphasor|keyphase|keyphaser|encoder|pulses?|trigger|trig|sync",
    "gyroscope": "gyr|gyro|gyroscope|gyro?[xyz]|角速度",
    "angle": "angle|angle[xyz]|roll|pitch|yaw|quaternion|角度",
    "magnetic field": "magnetometer|magn?[xyz]|magnetic|compass|磁场",
    "temperature": "temp|temperature|temperatur|température|thermocouple|温度",
    "torque": "torque|drehmoment|扭矩",
    "current": "current|amps|strom|电流",
    "sound": "mic|microphone|acoustic",
    "force": "force|kraft|loadcell|hammer",
    "pressure": "pressure|druck|压力",
    "flow": "flow|flowrate|durchfluss",
    "supply": "battery|batt|vbat|vcc|humidity|rssi",
    "level": "rms|overall|kurtosis|crest",
    "label": "label|class|status|flags?|marker|event|alarm|fault|target|id|load",
}
_WHOLE_NAMES = {
    "gyroscope": r"g[xyz]|w[xyz]|as[xyz]",  # beside an accelerometer's ax, ay and az
    "magnetic field": r"[mh][xyz]|mag[xyz]",
    "current": r"i[abcuvw123]",
}
# These words are in the names of vibration records too (temp, speed_1500, fault_7), so the values must bear them out.
_ONE_SIGNED = (SPECTRUM, SPEED, "temperature", "flow", "supply", "level", "label")
_TIME = re.compile(
    r"(?:elapsed|rel|relative|sample|unix|epoch|utc|host|device|sensor|system)?"
    r"(?:t|ts|times?|timestamps?|datetime|clock|ticks?|zeit|temps|tiempo|tempo|время|时间|時間)"
    r"(?:elapsed|utc|stamp|[mun]?s|\d+)?|year|month|day|date|hours?|minutes?"
)
_TIME_OF_OTHER = re.compile(r"(?:.*\.)?(?:(?:t|[Tt]ime)(?:_|(?=[A-Z]))\w+|\w+(?:_t|_time|Time))")  # as t_rpm is
_FREQUENCY = re.compile(r"f|freq|frequency|frequencies|frequenz|fréquence|orders?|hz|频率|周波数")
_FEWEST_SAMPLES_TO_TELL = 32
_FINEST_SPECTRUM_HZ = 0.01


def is_signal(role: str) -> bool:
    """Whether a role is that of a measurement, which `channel` can choose and counts in its numbers."""
    return role not in _NO_SIGNALS


def roles_of(columns: list[Column]) -> list[str]:
    """The role of each column of one table: vibration unless its unit, name or values rule that out."""
    keys = [field_key(column.name.rpartition(".")[2]) for column in columns]
    beside_accelerometer = any(re.fullmatch(r"a(?:cc|ccel)?[xyz]", key) for key in keys)
    roles = [
        column.role or _structure(column, key) or _measurement(column, key, beside_accelerometer)
        for column, key in zip(columns, keys, strict=True)
    ]
    # Loggers that write no titles put the hour, minute and second before the fraction that rises.
    parts = next((n for n, role in enumerate(roles) if role in (CLOCK, INDEX)), 0)
    if parts >= 3 and all(not column.name and _is_part_of_time(column.values) for column in columns[:parts]):
        roles[:parts] = [CLOCK] * parts
    return [_among_others(column, role, columns, roles) for column, role in zip(columns, roles, strict=True)]


def _among_others(column: Column, role: str, columns: list[Column], roles: list[str]) -> str:
    """A role that only the table's other columns show."""
    alongside = Counter(r for c, r in zip(columns, roles, strict=True) if len(c.values) == len(column.values))
    if role in (CLOCK, INDEX) and alongside.total() == 1 < len(columns):
        return PULSE_TIMES  # rising values that order no other column's rows
    if is_signal(role) and (_has_frequency_axis(column) or (alongside[FREQUENCY_AXIS] and not alongside[CLOCK])):
        return SPECTRUM
    if role != VIBRATION:
        return role
    if not alongside[CLOCK] and _is_untitled_spectrum(column, columns, roles):
        return SPECTRUM
    # A lone channel that looks like pulses is more likely a clipped sensor.
    pulses = roles.count(VIBRATION) > 1 and _is_bare(column) and is_pulse_train(column.values)
    return TACHOMETER if pulses else VIBRATION


def _is_untitled_spectrum(column: Column, columns: list[Column], roles: list[str]) -> bool:
    """Whether a column holds magnitudes, beside an axis whose steps are too long to be a waveform's seconds."""
    axis = columns[0].values
    if roles[0] != INDEX or len(axis) != len(column.values) or column.stated.rate or column.stated.step:
        return False
    head = column.values[:FIRST_VALUES]
    if len(head) < _FEWEST_SAMPLES_TO_TELL or not (head[1:] > 0).all() or axis[1] - axis[0] < _FINEST_SPECTRUM_HZ:
        return False
    # Magnitudes crowd towards zero. Vibration on an offset swings as far down as up.
    low, middle, high = np.quantile(head, [0.01, 0.5, 0.99])
    return bool(low < middle / 4 and high - middle > 1.5 * (middle - low))


def _structure(column: Column, key: str) -> str | None:
    """The role of a column that measures nothing: it orders or describes the rows."""
    values = column.values
    if values.dtype.kind == "c":
        return SPECTRUM
    if values.dtype.kind not in "fiu":
        return TEXT
    if not len(values) or (np.isnan(values[0]) and np.isnan(values).all()):
        return EMPTY
    if _TIME_OF_OTHER.fullmatch(column.name) and _by_words(column.name) == SPEED and rises(values):
        return CLOCK
    if _by_words(column.name) == TACHOMETER and rises(values) and quantity(column.unit) in (None, "time"):
        return PULSE_TIMES
    # T is as often a temperature, and "time" is sometimes the name of the time signal.
    named_time = _TIME.fullmatch(key) and quantity(column.unit) is None and (column.name != "T" or rises(values))
    if (named_time or quantity(column.unit) == "time") and could_be_clock(values):
        return CLOCK
    said = stated({column.name: float(values[0])})
    if (said.rate or said.step) and (values[:64] == values[0]).all():
        return SETTING
    if _by_words(column.name) not in (None, "label") or not rises(values):
        return None
    if _FREQUENCY.fullmatch(key) or quantity(column.unit) in ("frequency", "order") or _has_frequency_axis(column):
        return FREQUENCY_AXIS
    return INDEX if quantity(column.unit) is None or column.unit == "counts" else None


def _measurement(column: Column, key: str, beside_accelerometer: bool) -> str:
    measures, named = quantity(column.unit), _by_words(column.name)
    if named is None and beside_accelerometer:
        named = next((role for role, names in _WHOLE_NAMES.items() if re.fullmatch(names, key)), None)
    if named is None and column.name == "T":
        named = "temperature"
    if named == SPEED and _is_bare(column) and is_pulse_train(column.values):
        return TACHOMETER
    if named in _ONE_SIGNED and not _bears_out(named, column.values):
        named = None
    if measures in MOTION:
        return named if named in (SPECTRUM, "level") else VIBRATION
    if measures in (None, "raw", "time"):  # no clock, as it swings: the s of "sensor_s" is no unit
        return named or VIBRATION
    return SPEED if named == SPEED and measures in ("frequency", "gyroscope") else measures


@lru_cache(maxsize=1024)  # each name is asked about several times, and a folder's files share theirs
def _by_words(name: str) -> str | None:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\xff])(?=\w$)", " ", name).casefold())
    found = (role for word in reversed(words) for role, known in _WORDS.items() if re.fullmatch(known, word))
    return next(found, None)


def _bears_out(role: str, values: np.ndarray) -> bool:
    head = values[:FIRST_VALUES].astype(np.float64)
    head = head[np.isfinite(head)]
    if len(head) < _FEWEST_SAMPLES_TO_TELL:
        return True
    if role == "label":  # vibration in unsigned counts has one sign too, but never so few values
        return bool(np.mean(np.diff(head) != 0) < 0.1)
    return bool(min(np.mean(head < 0), np.mean(head > 0)) < 0.2)


def _is_part_of_time(values: np.ndarray) -> bool:
    head = values[:FIRST_VALUES]
    return bool(head.dtype.kind in "fiu" and (head % 1 == 0).all() and np.mean(np.diff(head) != 0) < 0.01)


def _is_bare(column: Column) -> bool:
    """Whether a column is in volts or counts or has no unit, so that it could hold anything."""
    return quantity(column.unit) in (None, "raw")


def _has_frequency_axis(column: Column) -> bool:
    return quantity(column.stated.axis_unit) in ("frequency", "order")
