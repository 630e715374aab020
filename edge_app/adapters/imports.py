"""Keeps out of the daemon what its libraries import and seldom use."""

import importlib
import sys
import threading
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

# Most are for TLS and HTTP. With OpenSSL and the e-mail parser, which they bring in, they take 5 MB.
DEFERRED = ("ssl", "urllib.request", "uuid", "http.client", "bz2", "lzma", "difflib")
# paho catches these around every read, of a plain socket too. Nothing can raise them before ssl is loaded.
_ONLY_CAUGHT = ("SSLWantReadError", "SSLWantWriteError")

_lock = threading.RLock()


def import_sparingly() -> None:
    """Call before the libraries are imported. One that is there already stays as it is."""
    for name in DEFERRED:
        if name not in sys.modules and (spec := find_spec(name)):
            sys.modules[name] = stand_in = _Deferred(name)
            stand_in.__spec__ = spec
            package, _, child = name.rpartition(".")
            if package:
                setattr(sys.modules[package], child, stand_in)
    _import_hashlib()
    _import_litert()


class _NeverRaised(Exception):
    pass


class _Deferred(ModuleType):
    """Imports the real module when it is first used. importlib's LazyLoader would do so at any `import` of it."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        with _lock:
            if sys.modules.get(self.__name__) is self:
                if attribute in _ONLY_CAUGHT:
                    return _NeverRaised
                del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), attribute)


def _import_hashlib() -> None:
    """With Python's own SHA-256, where it has one. OpenSSL's is faster, but takes 3 MB."""
    if "_hashlib" not in sys.modules and (find_spec("_sha2") or find_spec("_sha256")):
        sys.modules["_hashlib"] = None  # type: ignore[assignment]
        importlib.import_module("hashlib")
        del sys.modules["_hashlib"]


def _import_litert() -> None:
    """Without the package's start-up code, which loads a second runtime for accelerators: 1.6 MB."""
    if "ai_edge_litert" not in sys.modules and (spec := find_spec("ai_edge_litert")):
        sys.modules[spec.name] = module_from_spec(spec)
        try:
            importlib.import_module("ai_edge_litert.interpreter")
        except ImportError:  # this release needs that code
            del sys.modules[spec.name]
