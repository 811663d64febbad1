"""A stock Firefox, driven by geckodriver. Playwright needs a command of WebDriver BiDi that no release has yet."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx
from harness import until

CONTROL, ENTER = "\ue009", "\ue007"

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
# Geckodriver already turns off updates, health reports and the like. With no DNS, the rest can reach nothing either.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "toolkit.telemetry.unified": False,
    # Fewer processes start sooner.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    """One WebDriver session. Looking for an element waits until the page has it."""

    def __init__(self, http):
        self._http, self._session = http, ""
        options = {"args": ["-headless", "--width=1280", "--height=800"], "prefs": _PREFERENCES}
        wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 60_000}}
        self._session = "/" + self._send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def open(self, url):
        self._send("/url", url=url)

    def find(self, xpath):
        return self._send("/element", using="xpath", value=xpath)

    def click(self, xpath):
        self._send(f"/element/{self.find(xpath)[_ELEMENT]}/click")

    def fill(self, xpath, text):
        field = f"/element/{self.find(xpath)[_ELEMENT]}"
        self._send(f"{field}/clear")
        self._send(f"{field}/value", text=text)

    def press(self, *keys):
        steps = [{"type": motion, "value": key} for motion in ("keyDown", "keyUp") for key in keys]
        self._send("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "origin": self.find(xpath), "x": 0, "y": 0} for xpath in (start, end))
        steps = [first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}]
        self._send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def close(self):
        self._http.delete(f"/session{self._session}")

    def _send(self, command, **fields):
        answer = self._http.post(f"/session{self._session}{command}", json=fields)
        assert answer.is_success, (command, fields, answer.json()["value"]["message"])
        return answer.json()["value"]


@contextmanager
def running_firefox(folder):
    assert shutil.which("geckodriver"), "This test needs geckodriver and firefox on PATH. scripts/test installs them."
    folder.mkdir()
    # The last variable makes Firefox abort rather than connect to another machine.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    command = ["geckodriver", "--port", "0", "--websocket-port", "0", "--profile-root", folder]
    log = folder / "geckodriver.log"
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as driver:
        try:
            until(lambda: "\n" in log.read_text())
            address = re.search(r"Listening on (\S+)", log.read_text())[1]
            with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as http:
                firefox = Firefox(http)
                try:
                    yield firefox
                finally:
                    firefox.close()
        finally:
            driver.terminate()
