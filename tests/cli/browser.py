"""Opening a local page in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest


def evaluate(page, script):
    """What `script`, the body of a function, returns once the page has loaded. The console must stay silent."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    probed = page.with_name("probed.html")
    probed.write_text(
        page.read_text() + f"<script>document.body.dataset.result = JSON.stringify((() => {{{script}}})())</script>"
    )
    process = subprocess.run(
        [
            "chromium",
            "--headless",
            "--no-sandbox",  # Containers run the tests as root.
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--enable-logging=stderr",
            "--window-size=1280,900",
            f"--user-data-dir={page.parent / 'profile'}",
            "--dump-dom",
            probed.as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert not [line for line in process.stderr.splitlines() if ":CONSOLE" in line]
    return json.loads(html.unescape(re.search('<body data-result="([^"]*)"', process.stdout)[1]))
