"""The web page, and the one request behind it."""

import json
import tempfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from saltus.assets import asset
from saltus.classify.model import Classifier
from saltus.classify.predict import classify_file
from saltus.classify.results import TABLES, read_entries
from saltus.errors import InputError
from saltus.progress import log

LARGEST_UPLOAD = 50_000_000
MOST_SEQUENCES, MOST_BASES = 50_000, 100_000_000  # once decompressed
TOO_LARGE = "This page takes 50 MB and 50,000 sequences. Use `saltus classify` for more."
PAGES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}


def classify_upload(upload: bytes, classifier: Classifier, threshold: float) -> dict[str, str]:
    """The text of each result file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fasta = folder / "input"
        fasta.write_bytes(upload)
        try:
            bases = 0
            for count, entry in enumerate(read_entries(fasta), 1):
                if count > MOST_SEQUENCES or (bases := bases + len(entry.letters)) > MOST_BASES:
                    raise InputError(TOO_LARGE)
            classify_file(fasta, classifier, threshold, False, folder)
        except InputError as error:
            raise InputError(str(error).replace(str(fasta), "The input")) from error
        return {name: (folder / name).read_text(encoding="utf-8") for name in (*TABLES, "classified.fa")}


def serve(classifier: Classifier, host: str, port: int) -> None:
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        timeout = 120

        def do_GET(self) -> None:
            if page := PAGES.get(urlsplit(self.path).path):
                self._reply(HTTPStatus.OK, asset(f"web/{page[0]}").read_bytes(), page[1])
            else:
                self._fail(HTTPStatus.NOT_FOUND, "There is no such page.")

        def do_POST(self) -> None:
            address = urlsplit(self.path)
            try:
                size, threshold = (
                    int(self.headers.get("Content-Length", "")),
                    float(parse_qs(address.query)["threshold"][0]),
                )
            except KeyError, ValueError:
                size = threshold = -1
            # Browsers ask before they let another site send this type, and this server never agrees.
            if address.path != "/classify" or self.headers.get_content_type() != "application/octet-stream":
                self._fail(HTTPStatus.NOT_FOUND, "Post FASTA to /classify as application/octet-stream.")
            elif size < 0 or not 0 <= threshold <= 1:
                self._fail(HTTPStatus.BAD_REQUEST, "Give a Content-Length, and a threshold from 0 to 1.")
            elif size > LARGEST_UPLOAD:
                self._fail(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
            else:
                upload = self.rfile.read(size)
                try:
                    with one_at_a_time:
                        files = classify_upload(upload, classifier, threshold)
                    self._reply(HTTPStatus.OK, json.dumps(files).encode(), "application/json")
                except InputError as error:
                    self._fail(HTTPStatus.BAD_REQUEST, str(error))

        def _fail(self, status: HTTPStatus, message: str) -> None:
            self._reply(status, message.encode(), "text/plain")

        def _reply(self, status: HTTPStatus, body: bytes, kind: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Security-Policy", "default-src 'self'")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another with --port.") from error
    with server:
        log.info("Open http://%s:%d/ (Ctrl-C stops it)", host, server.server_port)
        server.serve_forever()
