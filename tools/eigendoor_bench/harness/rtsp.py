"""A real RTSP server on loopback, MediaMTX, with FFmpeg as its cameras."""

import base64
import hashlib
import json
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from eigendoor_bench.harness.processes import LOOPBACK, free_port, listening, until
from eigendoor_bench.harness.rootfs import conda, sh

H264 = ("-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-sc_threshold", "0")
H265 = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "bframes=0:scenecut=0:log-level=none")


def encoded(clip: Path, path: Path, *coding: object) -> Path:
    """Beforehand, so that playing it takes no CPU."""
    sh("ffmpeg", "-nostdin", "-y", "-v", "error", "-i", clip, "-pix_fmt", "yuv420p", *coding, path)
    return path


class RtspServer:
    def __init__(self, folder: Path, logins: Mapping[str, str] | None = None, **settings: Any) -> None:
        """Without `logins`, anybody may watch. With a `rtspServerCert` among the settings, it has TLS on `tls_port`."""
        self.port, self.tls_port, self._folder = free_port(), free_port(), folder
        users: list[dict[str, Any]] = [{"user": "any", "permissions": [{"action": "publish"}]}]
        for user, password in (logins or {"any": ""}).items():
            users.append({"user": user, "pass": password and _hashed(password), "permissions": [{"action": "read"}]})
        self.settings = {
            "rtspAddress": f"{LOOPBACK}:{self.port}",
            "rtspsAddress": f"{LOOPBACK}:{self.tls_port}",
            "rtspEncryption": "optional" if "rtspServerCert" in settings else "no",
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {"all_others": {}},
            "logLevel": "warn",
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            **dict.fromkeys(["readTimeout", "writeTimeout"], "5m"),  # or on thawing it may drop its cameras
            **settings,
        }
        self._cameras: list[subprocess.Popen[bytes]] = []
        self.start()

    def start(self) -> None:
        (self._folder / "server.yml").write_text(json.dumps(self.settings))
        self.process = subprocess.Popen([conda("mediamtx", "mediamtx") / "mediamtx", "server.yml"], cwd=self._folder)
        until(lambda: listening(self.port))

    def url(self, path: str) -> str:
        return f"rtsp://{LOOPBACK}:{self.port}/{path}"

    def play(self, clip: Path, paths: Sequence[str] = ("door",)) -> None:
        """Over and over."""
        outputs = [
            part for path in paths for part in ("-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(path))
        ]
        command = ["ffmpeg", "-nostdin", "-v", "fatal", "-re", "-stream_loop", "-1", "-i", str(clip), *outputs]
        self._cameras.append(subprocess.Popen(command))

    def wait_for(self, path: str) -> None:
        """Until it can be watched."""

        def described() -> bool:
            with socket.create_connection((LOOPBACK, self.port)) as connection:
                connection.sendall(f"DESCRIBE {self.url(path)} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
                return connection.recv(4096).startswith(b"RTSP/1.0 200")

        until(described)

    def close(self) -> None:
        for process in (*self._cameras, self.process):
            process.kill()
            process.wait()


def _hashed(password: str) -> str:
    """Only in this form does it take any character. A Digest login needs the plain one."""
    return (
        password
        if password.isalnum()
        else f"sha256:{base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()}"
    )
