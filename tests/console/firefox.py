"""Drives Debian's Firefox by WebDriver BiDi, since Playwright sends commands that it lacks."""

import json
import subprocess
from contextlib import contextmanager, suppress
from itertools import count

import psutil
from websockets.sync.client import connect

from tests.support.processes import eventually
from tests.support.programs import required

# It can look up no name, and tries to reach nothing by itself.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.newtabpage.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "dom.push.connection.enabled": False,
    "browser.download.folderList": 2,
}
CONTROL = """(name) => [...document.querySelectorAll("a, button, input, textarea")].findLast(
  (one) => (one.ariaLabel ?? one.labels?.[0]?.textContent ?? one.textContent).startsWith(name)
)"""


@contextmanager
def firefox(folder):
    """Yield a browser whose profile and downloads are in the folder."""
    (profile := folder / "profile").mkdir()
    settings = PREFERENCES | {"browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(v)});\n" for name, v in settings.items())
    (profile / "user.js").write_text("".join(lines))
    command = [required("firefox-esr"), "--headless", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def port():
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]

    with psutil.Popen([*command, "--remote-debugging-port=0"], **quiet) as process:
        try:
            with connect(f"ws://127.0.0.1:{eventually(port)}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers, self.errors = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = {"context": self._send("browsingContext.getTree")["contexts"][0]["context"]}

    def visit(self, url):
        self._send("browsingContext.navigate", **self._tab, url=url, wait="complete")

    def click(self, name):
        """Click on the last control whose name begins so."""
        origin = {"type": "element", "element": {"sharedId": self._control(name)}}
        self._evaluate(f"({CONTROL})({json.dumps(name)}).scrollIntoView({{block: 'center'}})")
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform(
            "pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *press]
        )

    def type(self, name, text):
        self.click(name)
        kinds = ("keyDown", "keyUp")
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in kinds])

    def choose(self, name, path):
        element = {"sharedId": self._control(name)}
        self._send("input.setFiles", **self._tab, element=element, files=[str(path)])

    def shows(self, *texts):
        eventually(lambda: all(text in self.text() for text in texts))

    def text(self):
        return self._evaluate("document.body.innerText")["value"]

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", **self._tab, actions=[source])

    def _control(self, name):
        return eventually(
            lambda: self._evaluate(f"({CONTROL})({json.dumps(name)})").get("sharedId")
        )

    def _evaluate(self, expression):
        options = {"target": self._tab, "awaitPromise": True}
        return self._send("script.evaluate", expression=expression, **options)["result"]

    def _send(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(90))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
