"""The parcels service. Its release's settings are in the folder that the first argument names."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg

RELEASE = json.loads(Path(sys.argv[1], "release.json").read_text())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/version":
            return self.answer(200, str(RELEASE["version"]))
        with psycopg.connect("service=shop") as db:
            row = db.execute("SELECT body FROM orders WHERE id = %s", (self.path[1:],)).fetchone()
        return self.answer(200, row[0]) if row else self.answer(404)

    def do_PUT(self) -> None:
        """/parcels/ID takes a weight in grams. Any other path stores a label."""
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with psycopg.connect("service=shop") as db:
            if self.path.startswith("/parcels/"):
                row = (int(self.path.rpartition("/")[2]), int(body) // RELEASE["grams_per_unit"])
                again = "ON CONFLICT (id) DO UPDATE SET weight = excluded.weight"
                db.execute(f"INSERT INTO parcels VALUES (%s, %s) {again}", row)
            else:
                db.execute("INSERT INTO orders VALUES (%s, %s)", (self.path[1:], body))
        self.answer(201)

    def answer(self, status: int, text: str = "") -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


Path("/var/log/parcels").mkdir(exist_ok=True)
with Path("/var/log/parcels/service.log").open("a") as log:
    log.write(f"{time.strftime('%FT%T%z')} release {RELEASE['version']} is listening\n")
ThreadingHTTPServer(("", 8080), Handler).serve_forever()
