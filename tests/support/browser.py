"""Headless Chromium, steered over its DevTools pipe. The benchmark uses it too."""

import base64
import json
import os
import select
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium", path=os.defpath)  # not a snap
NO_CHROMIUM = "needs Debian's chromium package, which Ubuntu has only as a snap"
PATIENCE_SECONDS = 120  # for hangs, not for speed
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which root and most containers cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--hide-scrollbars",
    # It reaches nothing but the test's own server.
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Browser:
    """One tab. `problems` gathers exceptions, console errors and dialogs; `requests`, URLs."""

    def __init__(self, profile: Path) -> None:
        its_input, self._commands = os.pipe()
        self._answers, its_output = os.pipe()
        # Chromium wants the pipes as descriptors 3 and 4.
        launch = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
        self._process = subprocess.Popen(
            ["sh", "-c", launch, "sh", str(CHROMIUM), *FLAGS, f"--user-data-dir={profile}"],
            stdin=its_input,
            stdout=its_output,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "XDG_CONFIG_HOME": str(profile), "XDG_CACHE_HOME": str(profile)},
        )
        os.close(its_input)
        os.close(its_output)
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self._loaded = False
        self.problems: list[str] = []
        self.requests: list[str] = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def close(self) -> None:
        os.close(self._commands)  # at which it exits
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            os.close(self._answers)

    def _send(self, method: str, parameters: dict[str, Any]) -> int:
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        return self._last_id

    def _receive(self) -> dict[str, Any]:
        while b"\0" not in self._unread:
            ready = select.select([self._answers], [], [], PATIENCE_SECONDS)[0]
            more = os.read(self._answers, 1 << 20) if ready else b""
            if not more:
                raise RuntimeError("Chromium has died or hangs")
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message: dict[str, Any] = json.loads(text)
        self._note(message.get("method"), message.get("params"))
        return message

    def _note(self, event: str | None, details: Any) -> None:
        if event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.problems.append(json.dumps(details["exceptionDetails"]))
        elif event == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.problems.append(details["entry"]["text"])
        elif event == "Page.javascriptDialogOpening":
            self.problems.append(f"a dialog: {details['message']}")
            self._send("Page.handleJavaScriptDialog", {"accept": False})

    def call(self, method: str, **parameters: object) -> Any:
        """Any command of the DevTools protocol."""
        identity = self._send(method, parameters)
        while (message := self._receive()).get("id") != identity:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, url: str) -> None:
        """Takes file: URLs too. Forgets the problems and requests so far."""
        for address in ("about:blank", url):
            self.problems, self.requests, self._loaded = [], [], False
            failure = self.call("Page.navigate", url=address).get("errorText")
            if failure:
                raise RuntimeError(f"{address}: {failure}")
            while not self._loaded:
                self._receive()

    def evaluate(self, script: str) -> Any:
        """The script's last value, awaited if it is a promise."""
        done = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in done:
            raise RuntimeError(f"{script}: {done['result'].get('description')}")
        return done["result"].get("value")

    def wait_for(self, script: str) -> Any:
        """The script's first true value."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := self.evaluate(script)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{script} never held: {self.problems}\n{self.text()}")
            time.sleep(0.03)
        return value

    def text(self, selector: str = "body") -> str:
        """What a person can read there."""
        return str(self.evaluate(f"document.querySelector({selector!r})?.innerText ?? ''"))

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def emulate(self, scheme: str = "light", media: str = "screen") -> None:
        """`scheme` is light or dark, and `media` is screen or print."""
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)

    def screenshot(self, path: Path, whole_page: bool = False) -> None:
        options: dict[str, object] = {}
        if whole_page:
            clip = {**self.call("Page.getLayoutMetrics")["cssContentSize"], "scale": 1}
            options = {"clip": clip, "captureBeyondViewport": True}
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot", **options)["data"]))
