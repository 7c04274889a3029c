"""An HTTP server on loopback that keeps what it is sent."""

import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.system import eventually


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


class Receiver:
    """Answers each request with `status` and a body that serves as an OAuth token."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.status = 200
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def answer(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply = receiver.status, b'{"access_token":"granted"}'
                receiver.requests.append(Request(self.command, self.path, self.headers, body))
                self.send_response_only(status)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            do_POST = do_PUT = answer

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def next(self) -> Request:
        return eventually(lambda: self.requests).pop(0)

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()
