"""Stands in for Home Assistant's Supervisor: it writes an app's options, and answers its question about MQTT."""

import http.server
import json
import threading

import yaml

from edge_app.shipped import FIRMWARE_CONFIG

APP = yaml.safe_load((FIRMWARE_CONFIG.parent / "config.yaml").read_text())


class Supervisor(http.server.ThreadingHTTPServer):
    def __init__(self, data, cameras, broker, **mqtt):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.broker = broker
        self.environment = {"SUPERVISOR_TOKEN": "t0ken", "SUPERVISOR_API": f"http://127.0.0.1:{self.server_port}"}
        options = APP["options"] | {"mqtt": APP["options"]["mqtt"] | mqtt} | ({"camera": cameras} if cameras else {})
        (data / "options.json").write_text(json.dumps(options))
        (data / "options.json").chmod(0o600)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, answer = 400, {"result": "error", "message": "Service not enabled"}
        if (self.path, self.headers["Authorization"]) != ("/services/mqtt", "Bearer t0ken"):
            status = 403
        elif broker := self.server.broker:
            service = {"host": "127.0.0.1", "port": broker.guarded_port, "username": "door", "password": "hunter2"}
            service |= {"ssl": False, "protocol": "3.1.1", "addon": "core_mosquitto"}
            status, answer = 200, {"result": "ok", "data": service}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())
