"""For tests of agents that were written for AIOpsLab, whose models get no tools."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What a model writes, and the command that AIOpsLab's own parser makes of it.
SHELL_CALLS = {
    'exec_shell("cut -d" " -f1")': 'cut -d" " -f1',
    r"""exec_shell("sed 's/\(a\)/\1/'")""": r"sed 's/\(a\)/\1/'",
    r"""exec_shell("printf 'a\tb\n' | grep \"a\" -")""": r"""printf 'a\tb\n' | grep "a" -""",
    r"exec_shell('echo \'a\\b\' done')": r"echo 'a\\b' done",
    'exec_shell(command="awk -F", " {print} f")': 'awk -F", " {print} f',
    'exec_shell("""cat <<END\n$(date)\nEND""")': "cat <<END\n$(date)\nEND",
    'exec_shell("df -h")  # the disks': "df -h",
}


def fenced(call):
    return f"Thought: this is next.\nAction:\n```\n{call}\n```"


@contextmanager
def chat_api(*replies):
    """A reply is the model's text, or an HTTP status and an error message. The last reply repeats."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.requests = replies, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        replies, requests = self.server.replies, self.server.requests
        reply = replies[min(len(requests), len(replies) - 1)]
        requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if isinstance(reply, str):
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
            status, answer = 200, {"id": "chat", "object": "chat.completion", "choices": [choice]}
        else:
            status, answer = reply[0], {"error": {"message": reply[1]}}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(body)
