"""Headless Chromium, driven over its DevTools pipe so that the tests need no driver."""

import itertools
import json
import os
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars --remote-debugging-pipe"
)
_PATIENCE = 120


@dataclass(frozen=True)
class Visit:
    errors: list[str]
    requests: list[str]  # For anything but the page itself and the data inside it.
    text: str
    width: int  # More than the window's if the page scrolls sideways.


class Browser:
    def __init__(self, program: str, profile: Path):
        flags = [*_FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")  # It does not start as root otherwise.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids, self._unread, self._events, self._session = itertools.count(1), b"", [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Network", "Log", "Runtime":
            self.call(f"{domain}.enable")

    def close(self):
        self._process.terminate()
        self._process.communicate()

    def visit(self, path: Path, width: int) -> Visit:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._events.append(self._read())
        text, extent = self.evaluate("[document.body.innerText, document.documentElement.scrollWidth]")
        errors = [event["entry"]["text"] for event in self._seen("Log.entryAdded")]
        errors += map(str, self._seen("Runtime.exceptionThrown") + self._seen("Runtime.consoleAPICalled"))
        urls = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return Visit(
            errors, [url for url in urls if url != path.as_uri() and not url.startswith("data:")], text, extent
        )

    def evaluate(self, expression: str):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]

    def call(self, method: str, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._read()).get("id") != request["id"]:
            self._events.append(message)
        assert "result" in message, message
        return message["result"]

    def _seen(self, method: str) -> list[dict]:
        return [event["params"] for event in self._events if event.get("method") == method]

    def _read(self) -> dict:
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium does not answer"
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has stopped"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
