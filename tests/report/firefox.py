"""The system's Firefox, driven through Marionette, its own WebDriver protocol.

Playwright needs a patched Firefox of its own. A message here is its length, a colon, and JSON.
"""

import base64
import json
import socket
import subprocess
import time
from contextlib import contextmanager

PREFERENCES = {
    "marionette.port": 0,  # any free port, on loopback
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}
KEYS = {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "Escape": "\ue00c"}


class Firefox:
    """A tab. Its methods have the names and the arguments of those of Playwright's page."""

    def __init__(self, stream):
        self.stream = stream
        self.keyboard = self
        self._receive()
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, answer = self._receive()
        assert error is None, error
        return answer and answer.get("value")

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def goto(self, url):
        self.send("Navigate", url=url)

    def go_back(self):
        self.send("Back")

    def go_forward(self):
        self.send("Forward")

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        (id,) = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementClick", id=id)

    def select_option(self, selector, value):
        self.click(f'{selector} option[value="{value}"]')

    def press(self, key):
        strokes = [{"type": kind, "value": KEYS[key]} for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def pdf(self, format, margin):
        page = {"A4": {"width": 21.0, "height": 29.7}}[format]
        centimetres = {side: float(width.removesuffix("cm")) for side, width in margin.items()}
        return base64.b64decode(self.send("Print", page=page, margin=centimetres))


@contextmanager
def launched(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.2)
        with (
            socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection,
            connection.makefile("rwb") as stream,
        ):
            yield Firefox(stream)
    finally:
        process.terminate()
        process.wait()
