"""The daemon loads OpenSSL and the like only if it uses them."""

import subprocess
import sys

START = """
import sys
from edge_app.adapters.imports import import_sparingly
import_sparingly()
import edge_app.daemon, edge_app.service.mqtt_publisher, edge_app.adapters.cameras.stream
import hashlib, ssl
"""


def printed(code):
    return subprocess.check_output([sys.executable, "-c", START + code], text=True).split()


def test_nothing_that_the_daemon_imports_loads_what_is_deferred():
    unwanted = "{'_ssl', '_hashlib', 'email', '_lzma', '_bz2', '_uuid'}"
    code = f"ssl.SSLWantReadError; print(hashlib.sha256(b'abc').hexdigest()[:8], *{unwanted} & sys.modules.keys())"
    assert printed(code) == ["ba7816bf"]


def test_a_deferred_module_is_the_real_one_once_used_even_by_several_threads_at_once():
    code = """
from concurrent.futures import ThreadPoolExecutor
contexts = list(ThreadPoolExecutor(4).map(lambda _: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), range(4)))
import _ssl
print(all(each.check_hostname for each in contexts), ssl.SSLWantReadError is _ssl.SSLWantReadError)
"""
    assert printed(code) == ["True", "True"]
