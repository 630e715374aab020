"""A real Home Assistant, and a phone that registers with it as the companion app does."""

import http.server
import json
import shutil
import subprocess
import threading
import urllib.request

from eigendoor_bench.harness.processes import free_port, until
from eigendoor_bench.harness.rootfs import REPOSITORY, conda, sh

VISITOR = "event.eigendoor_door_visitor"
# Home Assistant would fetch these as it starts. The companion app's end imports most of them and never uses them here.
PACKAGES = """homeassistant home-assistant-frontend paho-mqtt==2.1.0 isal pillow aiohasupervisor PyTurboJPEG<2 ha-ffmpeg
hassil home-assistant-intents gazetteer-matcher mutagen pymicro-vad pyspeex-noise"""
STARTING_NOISE = ("components.camera.img_util", "components.network", "integration: test", "Integration 'test'")


def fire(text):
    return [{"action": "test.fired", "data": {"text": text}}]


def from_blueprint(name, **inputs):
    return {"use_blueprint": {"path": f"eigendoor/{name}.yaml", "input": inputs}}


class HomeAssistant:
    def __init__(self, folder, broker_port):
        self._python = conda("home-assistant", "python=3.14", "pip") / "python"
        sh(self._python, "-m", "pip", "install", "--quiet", *PACKAGES.split())
        self.folder, self._broker_port, self._port, self.process = folder, broker_port, free_port(), None
        self.url, self.automations = f"http://127.0.0.1:{self._port}", []
        shutil.copytree(REPOSITORY / "blueprints", folder / "blueprints" / "automation" / "eigendoor")
        (folder / "media").mkdir()
        self.store("onboarding", {"done": ["user", "core_config", "analytics", "integration"]}, version=4)

    def store(self, key, data, version=1):
        (self.folder / ".storage").mkdir(exist_ok=True)
        (self.folder / ".storage" / key).write_text(json.dumps({"version": version, "key": key, "data": data}))

    def configure(self):
        settings = {
            "http": {"server_host": "127.0.0.1", "server_port": self._port},
            "homeassistant": {"country": "GB", "time_zone": "UTC", "media_dirs": {"local": str(self.folder / "media")}},
            "input_button": {"bell": {}},
            "automation": self.automations,
        }
        (self.folder / "configuration.yaml").write_text(json.dumps(settings))

    def start(self, listener):
        self.configure()
        (self.folder / "seen.json").unlink(missing_ok=True)
        births = listener.heard("homeassistant/status", "").count("online")
        script = REPOSITORY / "tests" / "system" / "home_assistant.py"
        self.process = subprocess.Popen([self._python, "-P", script, self.folder, str(self._broker_port)])
        until(lambda: self.process.poll() or listener.heard("homeassistant/status", "").count("online") > births, 900)
        assert self.process.poll() is None, self.lines("warnings.log")
        until((self.folder / "seen.json").exists)

    def close(self):
        if self.process:
            self.process.terminate()
            self.process.wait(60)

    @property
    def token(self):
        return (self.folder / "token.txt").read_text()

    def request(self, path, fields=None):
        body = None if fields is None else json.dumps(fields).encode()
        request = urllib.request.Request(self.url + path, body, {"Authorization": f"Bearer {self.token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return answer.read()

    def call(self, domain, service, entity=None):
        self.request(f"/api/services/{domain}/{service}", {"entity_id": entity} if entity else {})

    def seen(self, what):
        return json.loads((self.folder / "seen.json").read_text())[what]

    def state(self, entity):
        return self.seen("states").get(entity, [None])[0]

    def people(self):
        return sorted(name for entity, (_, name) in self.seen("states").items() if entity.startswith("binary_sensor"))

    def lines(self, name):
        return (self.folder / name).read_text().splitlines() if (self.folder / name).exists() else []

    def warnings(self):
        """The first line of each."""
        lines = (line for line in self.lines("warnings.log") if line.startswith("homeassistant."))
        return [line for line in lines if not any(noise in line for noise in STARTING_NOISE)]


class Phone(http.server.ThreadingHTTPServer):
    """It is its own push service, on loopback."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Push)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        self._home, self.notifications = home, []
        about = dict.fromkeys(
            ("app_id", "app_name", "app_version", "manufacturer", "model", "os_name", "os_version"), "1"
        )
        push = {"push_token": "1", "push_url": f"http://127.0.0.1:{self.server_port}/"}
        fields = about | {"device_name": "Phone", "device_id": "1", "app_data": push}
        self._webhook = json.loads(home.request("/api/mobile_app/registrations", fields))["webhook_id"]
        find = {"template": "{{ device_id('Phone') }}"}
        self.device_id = until(lambda: home.request("/api/template", find).decode().replace("None", ""))

    def tap(self, notification, title, **more):
        (action,) = (each["action"] for each in notification["data"]["actions"] if each["title"] == title)
        event = {"event_type": "mobile_app_notification_action", "event_data": {"action": action, **more}}
        self._home.request(f"/api/webhook/{self._webhook}", {"type": "fire_event", "data": event})

    def close(self):
        self.shutdown()
        self.server_close()


class _Push(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.wfile.write(b"HTTP/1.0 201 Created\r\nContent-Type: application/json\r\n\r\n{}")
