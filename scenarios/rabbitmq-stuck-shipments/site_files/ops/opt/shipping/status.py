"""Answers GET with 200 if a message passes through the queue within two seconds."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import broker


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        channel = broker.channel()
        with channel.connection:
            replies = channel.queue_declare("", exclusive=True).method.queue
            broker.publish(channel, "ping", reply_to=replies, expiration="2000")
            _, _, answer = next(channel.consume(replies, auto_ack=True, inactivity_timeout=2))
        self.send_response_only(200 if answer else 503)
        self.end_headers()


ThreadingHTTPServer(("", 80), Handler).serve_forever()
