"""What Linux says about the board."""

from contextlib import suppress
from pathlib import Path

THERMAL = Path("/sys/class/thermal/thermal_zone0/temp")
MONITORS = Path("/sys/class/hwmon")


def temperature_c() -> float | None:
    with suppress(OSError, ValueError):
        return round(int(THERMAL.read_text()) / 1000, 1)
    return None


def under_voltage() -> bool | None:
    """None if the board has no such alarm."""
    for name in MONITORS.glob("*/name"):
        with suppress(OSError):
            if name.read_text().strip() == "rpi_volt":
                return name.with_name("in0_lcrit_alarm").read_text().strip() != "0"
    return None
