"""Serve a site as GitHub Pages does, and refuse every other host.

The site lies under a sub-path, gzipped, with ETags and no COOP/COEP headers. The
server is also the browser's proxy: Playwright's own routing would turn off the cache.
"""

import gzip
import mimetypes
import os
import re
import threading
import time
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

SUB_PATH = "/some/course/"
CHUNK = 16_384


@cache
def encode_response(file):
    kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
    content = file.read_bytes()
    headers = {"Content-Type": kind, "ETag": f'"{zlib.crc32(content)}"'}
    if re.search("text|javascript|json|wasm|svg", kind):
        return gzip.compress(content, 6), headers | {"Content-Encoding": "gzip"}
    return content, headers


class Host(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, directory, *, bits_per_second=None, latency=0.0, max_age=600):
        super().__init__(("127.0.0.1", 0), Handler)
        self.directory = Path(directory)
        self.bits_per_second, self.latency = bits_per_second, latency
        self.max_age = max_age
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}{SUB_PATH}"
        self.sub_paths = [SUB_PATH]
        self.requested = []
        self.missing = []
        self.sent = 0
        # Paths that match are cut off half way, or hang there until the server closes.
        self.drop = self.stall = None
        self.closed = threading.Event()
        # These paths get other content.
        self.replaced = {}
        self.bandwidth_lock = threading.Lock()
        self.next_send_time = 0.0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A closed tab resets its connections."""

    def throttle_bandwidth(self, size):
        """All connections share one bandwidth limit."""
        self.sent += size
        if self.bits_per_second:
            with self.bandwidth_lock:
                start = max(self.next_send_time, time.monotonic() - 0.02)
                self.next_send_time = done = start + 8 * size / self.bits_per_second
            time.sleep(max(0, done - time.monotonic()))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_error(403)

    def do_GET(self):
        host, url = self.server, urlsplit(self.path)
        if url.netloc not in ("", host.address):
            return self.send_error(403)
        time.sleep(host.latency)
        book = next(filter(url.path.startswith, host.sub_paths), "")
        path = unquote(url.path).removeprefix(book)
        if path[-1:] not in ("", "/") and os.path.isdir(host.directory / path):  # noqa: PTH112
            self.send_response(301)
            self.send_header("Location", url._replace(path=f"{url.path}/").geturl())
            self.send_header("Content-Length", 0)
            return self.end_headers()
        path += "index.html" if path.endswith("/") or not path else ""
        host.requested.append(path)
        file = host.replaced.get(path, host.directory / path)
        if not book or not os.path.isfile(file):  # noqa: PTH113
            host.missing.append(path)
            return self.send_error(404)
        content, headers = encode_response(file)
        unchanged = self.headers["If-None-Match"] == headers["ETag"]
        self.send_response(304 if unchanged else 200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Cache-Control", f"max-age={host.max_age}")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if unchanged:
            return
        stalls = host.stall and re.search(host.stall, path)
        if stalls or (host.drop and re.search(host.drop, path)):
            content, self.close_connection = content[: len(content) // 2], True
        for start in range(0, len(content), CHUNK):
            host.throttle_bandwidth(len(content[start : start + CHUNK]))
            self.wfile.write(content[start : start + CHUNK])
        if stalls:
            host.closed.wait()
