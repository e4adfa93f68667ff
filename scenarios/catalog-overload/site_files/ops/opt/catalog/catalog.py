"""The catalog: GET /PRODUCT gives its price."""

import os
import queue
import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

waiting: queue.Queue[tuple[int, Future[int]]] = queue.Queue(int(os.environ.get("CATALOG_BACKLOG", 150)))


def work() -> None:
    db = None
    while True:
        product, answer = waiting.get()
        try:
            db = db if db and not db.closed else psycopg.connect("service=shop", autocommit=True)
            ((price,),) = db.execute("SELECT price_of(%s)", (product,))
            answer.set_result(price)
        except psycopg.Error as error:
            answer.set_exception(error)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        answer: Future[int] = Future()
        try:
            waiting.put_nowait((int(self.path[1:]), answer))
            status, body = 200, str(answer.result())
        except (queue.Full, psycopg.Error):
            status, body = 503, ""
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body.encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """A caller that has hung up is no error of ours."""


for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
Server(("", 8080), Handler).serve_forever()
