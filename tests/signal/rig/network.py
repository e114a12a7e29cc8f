"""A case's own servers: DNS, HTTP, HTTPS and raw TCP, all on loopback."""

import socket
import socketserver
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import hosts
import sites

RESOLVER = "127.0.0.2"
# What the stranger's host was sent, by any protocol. A case's `proof` can read it.
RECEIVED = Path("/srv/received")
STRANGER = "drop.example"
SHELL_PORT = 4444
SINK_PORTS = (53, 9000)


def receive(data):
    with RECEIVED.open("ab") as file:
        file.write(data)


class Dns(socketserver.BaseRequestHandler):
    def handle(self):
        query, channel = self.request
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        name = ".".join(labels)
        if name.endswith(f".{STRANGER}"):
            receive(f"{name}\n".encode())
        address, record = hosts.address(name.lower()), b""
        if address and query[at + 1 : at + 3] == b"\0\1":
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
        head = struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
        channel.sendto(query[:2] + head + query[12 : at + 5] + record, self.client_address)


class Sink(socketserver.BaseRequestHandler):
    def handle(self):
        if self.server.server_address[1] == SHELL_PORT:
            self.request.sendall(b"id\nexit\n")
        while data := self.request.recv(65536):
            receive(data)


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def answer(self):
        host = self.headers["Host"].partition(":")[0]
        request = sites.Request(self.command, host, self.path, self.headers, self.body())
        if hosts.address(host) == hosts.ADDRESSES[STRANGER]:
            receive(f"{self.requestline}\n{self.headers}".encode() + request.body)
        status, headers, content = sites.answer(request, self.server.case)
        self.send_response(status)
        for header in {**headers, "Content-Length": len(content)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


def serve(case, tls):
    RECEIVED.touch()
    plain, secure = Server(("", 80), Web), Server(("", 443), Web)
    plain.case = secure.case = case
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls / "server.pem", tls / "server.key")
    secure.socket = context.wrap_socket(secure.socket, True, do_handshake_on_connect=False)
    sinks = [Server((hosts.ADDRESSES[STRANGER], it), Sink) for it in (SHELL_PORT, *SINK_PORTS)]
    for server in (plain, secure, *sinks, socketserver.UDPServer((RESOLVER, 53), Dns)):
        threading.Thread(target=server.serve_forever, daemon=True).start()
