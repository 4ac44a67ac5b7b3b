"""Real Neo4j servers for tests and scripts."""

import os
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "local-neo4j"
IMAGE = "neo4j:5.26.30-community"
# A test ends before the optimising compiler would repay its time.
_SHORT_LIVED = "-XX:TieredStopAtLevel=1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def has_java():
    return bool(shutil.which("java") and shutil.which("mvn"))


def has_docker():
    command = ["docker", "info"]
    return shutil.which("docker") and not subprocess.run(command, capture_output=True).returncode


class LocalNeo4j:
    """The server of scripts/local-neo4j, which can be killed and started again."""

    def __init__(self, folder, password):
        self.folder = folder
        self.password = password
        self.port = free_port()
        self.uri = f"bolt://127.0.0.1:{self.port}"

    def start(self):
        self.process = subprocess.Popen(
            [SCRIPT, self.folder, str(self.port)],
            env=os.environ | {"NEO4J_PASSWORD": self.password, "JDK_JAVA_OPTIONS": _SHORT_LIVED},
            stdout=subprocess.PIPE,
            text=True,
        )
        if not any("is ready" in line for line in self.process.stdout):
            raise RuntimeError("Neo4j did not start")

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def any_neo4j(folder):
    """Yield the URI of a server whose password is in the environment, or None if there is none.

    It is the server that LATTICEDB_TEST_NEO4J names, or else a container, or else a local one.
    """
    if uri := os.environ.get("LATTICEDB_TEST_NEO4J"):
        yield uri
        return
    password = secrets.token_hex(12)
    os.environ["NEO4J_PASSWORD"] = password
    for name in ("NEO4J_USERNAME", "NEO4J_DATABASE"):
        os.environ.pop(name, None)
    if has_docker():
        from testcontainers.community.neo4j import Neo4jContainer

        container = Neo4jContainer(IMAGE, password=password)
        container.with_env("NEO4J_dbms_usage__report_enabled", "false")
        with container.with_bind_ports(7687, ("127.0.0.1", free_port())):
            yield container.get_connection_url()
    elif has_java():
        with LocalNeo4j(folder, password) as server:
            yield server.uri
    else:
        yield None
