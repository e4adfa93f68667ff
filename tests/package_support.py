"""Task packages of our own writing, to copy and edit, and a server for them to reach."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import ROOT, cli_json

PACKAGES = ROOT / "tests/data/packages"
OUR_BASE = "--image=ubuntu:24.04=base"


def copy(name, parent, as_name=None):
    return shutil.copytree(PACKAGES / name, parent / (as_name or name))


def append(folder, text, name="task.toml"):
    """Returns the last line's number."""
    with (folder / name).open("a") as file:
        file.write(text + "\n")
    return (folder / name).read_text().count("\n")


def run(task, *options, agents=("oracle",), expect=0):
    return cli_json("run", task, *(f"--agent={agent}" for agent in agents), *options, expect=expect)


def script(text):
    Path("agent.sh").write_text(text)
    return "script:agent.sh"


def logs(result):
    return Path("results", result["trial_id"], "logs")


def as_windows_saves_it(folder):
    for file in folder.rglob("*"):
        if file.is_file() and file.suffix != ".txt":
            file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
            file.chmod(0o644)


class _Counter(BaseHTTPRequestHandler):
    """Answers with the length of the request's body."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        answer = str(len(self.rfile.read(int(self.headers.get("Content-Length", 0))))).encode()
        self.server.seen.append((self.path, self.headers["Host"]))
        self.server.login = self.headers["Proxy-Authorization"]
        self.send_response(200)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def local_server(address="127.0.0.1"):
    with ThreadingHTTPServer((address, 0), _Counter) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
