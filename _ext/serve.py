"""Serve the built book, which is the directory that holds a copy of this script."""

import argparse
import contextlib
import mimetypes
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    # Python's own table. The registry of Windows may call a script plain text, and
    # a browser then refuses to run it.
    extensions_map = mimetypes.MimeTypes().types_map[True]


class Server(ThreadingHTTPServer):
    # The default of 5 drops connections when a whole class opens a lab at once.
    request_queue_size = 128


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the book from this directory.")
    parser.add_argument("--port", type=int, default=8000, help="8000 by default")
    parser.add_argument(
        "--classroom", action="store_true", help="let other machines open it too"
    )
    options = parser.parse_args()
    site = Path(__file__).resolve().parent
    if not (site / "index.html").exists():
        parser.exit(1, "Build the book, then run the copy in _build/html/serve.py.\n")
    address = ("" if options.classroom else "127.0.0.1", options.port)
    try:
        server = Server(address, partial(Handler, directory=str(site)))
    except (OSError, OverflowError) as error:
        parser.exit(1, f"Cannot use port {options.port} ({error}). Choose another.\n")
    print(f"Open http://localhost:{server.server_port} (Ctrl+C stops)", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
