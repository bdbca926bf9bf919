"""One lab in Firefox. A page of our own drives it, so that no driver is needed."""

import json
import shutil
import subprocess
import time

from book import read_stored_outputs
from browsing import READ_OUTPUTS, TIMEOUT_MS, get_page_path, skip_unless_in_ci

DRIVER = """<!doctype html><meta charset="utf-8">
<iframe src="%s#run" width="1000" height="800"></iframe>
<script>
const timer = setInterval(() => {
  const page = frames[0].document;
  const status = page.getElementById("lab-status")?.textContent ?? "To run";
  if (/^(To run|Starting|Running)/.test(status)) return;
  clearInterval(timer);
  fetch("report/" + encodeURIComponent(JSON.stringify([status, (%s)(page)])));
}, 500);
</script>"""


def test_lab_matches_stored_outputs_in_firefox(host, tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not firefox:
        skip_unless_in_ci("No Firefox: install firefox-esr or firefox.")
    host.replaced["driver.html"] = tmp_path / "driver.html"
    host.replaced["driver.html"].write_text(
        DRIVER % (get_page_path("39f"), READ_OUTPUTS)
    )
    proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
    for scheme in ("http", "ssl"):
        proxy |= {scheme: "127.0.0.1", f"{scheme}_port": host.server_port}
    (tmp_path / "user.js").write_text(
        "".join(
            f'user_pref("network.proxy.{name}", {json.dumps(value)});\n'
            for name, value in proxy.items()
        )
    )

    command = [firefox, "--headless", "--profile", tmp_path, host.url + "driver.html"]
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    with subprocess.Popen(command) as process:
        reports = []
        while not reports and time.monotonic() < deadline and process.poll() is None:
            time.sleep(0.5)
            reports = [path for path in host.missing if path.startswith("report/")]
        process.terminate()
    assert [json.loads(report.removeprefix("report/")) for report in reports] == [
        ["Finished", read_stored_outputs("39f")]
    ]
