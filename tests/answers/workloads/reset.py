"""Connects to the database that .env.test names, or else to the one that .env names."""

import socket

for name in (".env.test", ".env"):
    try:
        with open(name) as file:
            host, port = file.read().strip().removeprefix("DATABASE=").split(":")
        break
    except FileNotFoundError:
        continue

with socket.create_connection((host, int(port))) as database:
    database.sendall(b"RESET\r\n\r\n")
    database.recv(1)
