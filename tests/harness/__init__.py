"""What the client tests share. The fixtures are in conftest.py."""

from harness.aws import Aws, Queue, client, refused
from harness.receiver import Receiver
from harness.server import Reply, Serve, Server
from harness.system import BINARY, ROOT, TOOLS, environment, eventually, free_port
from harness.tofu import Tofu

__all__ = [
    "BINARY",
    "ROOT",
    "TOOLS",
    "Aws",
    "Queue",
    "Receiver",
    "Reply",
    "Serve",
    "Server",
    "Tofu",
    "client",
    "environment",
    "eventually",
    "free_port",
    "refused",
]
