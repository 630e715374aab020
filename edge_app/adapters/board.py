"""What Linux says about the board."""

import math
from contextlib import suppress
from pathlib import Path

THERMAL = Path("/sys/class/thermal/thermal_zone0/temp")
MONITORS = Path("/sys/class/hwmon")
MEMORY = Path("/proc/meminfo")
CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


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


def memory_mb() -> float:
    """Infinite if it is not known."""
    with suppress(OSError, ValueError, IndexError):
        return int(MEMORY.read_text().split()[1]) * 1024 / 1e6
    return math.inf


def memory_limit_mb() -> float:
    """Of this container or service. Infinite if there is none, as on Raspberry Pi OS, which turns such limits off."""
    files = [CGROUPS / "memory.max", CGROUPS / "memory" / "memory.limit_in_bytes"]
    with suppress(OSError):
        files.append(CGROUPS / OWN_CGROUP.read_text().rpartition("::/")[2].strip() / "memory.max")
    limits = [math.inf]
    for file in files:
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()) / 1e6)
    return min(limits)
