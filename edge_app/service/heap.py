"""Gives the system back the memory that a replaced model took, which glibc would keep: 22 MB with the networks."""

import ctypes
import sys


def trim_heap() -> None:
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
