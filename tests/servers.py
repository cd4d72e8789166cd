"""Starts real servers for the tests, each on a free loopback port and in a folder of its own.

Their programs are looked for in the folder that SERVERS_BIN names.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from helpers import free_port

BIN = os.environ.get("SERVERS_BIN")


def on_servers(*names):
    """Parameters for a test that asks for its server only once it runs, too late for a marker."""
    return [pytest.param(name, marks=pytest.mark.server) for name in names]


def program(name, *modules):
    for module in modules:
        pytest.importorskip(module, reason="needs `uv sync --all-extras --group servers`")
    return (BIN and shutil.which(name, path=BIN)) or pytest.skip(f"needs {name} in SERVERS_BIN")


@contextmanager
def listening(command, port, **options):
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, start_new_session=True, **options
        )
        try:
            deadline = time.monotonic() + 180
            while not _answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read()[-3000:]}")
                time.sleep(0.1)
            yield process
        finally:
            with suppress(ProcessLookupError):  # the whole group, since Aegra starts a child
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            while _answers(port):
                time.sleep(0.1)


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __enter__(self):
        program("pg_ctl", "psycopg")
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "nobody")
        self._run(
            "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"
        )
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def control(self, action, mode="fast"):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c max_connections=300"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-m", mode, action)

    def new_database(self, logged=False):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        sql(f"{server}/postgres", f"CREATE DATABASE {name}")
        if logged:
            sql(f"{server}/postgres", f"ALTER DATABASE {name} SET log_statement = 'all'")
        return f"{server}/{name}"

    def statements(self):
        """How many the logged databases have been sent."""
        log = (self.folder / "log").read_bytes()
        return log.count(b"LOG:  execute") + log.count(b"LOG:  statement:")

    def _run(self, name, *arguments):
        user = "nobody" if os.geteuid() == 0 else None
        command = [program(name), *arguments]
        subprocess.run(command, cwd=self.folder, user=user, check=True, stdout=subprocess.DEVNULL)


def sql(url, query):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def pgbouncer(url, mode):
    bouncer, port, server = program("pgbouncer"), free_port(), urlsplit(url)
    with tempfile.TemporaryDirectory() as folder:
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        Path(folder).chmod(0o755)
        with listening([bouncer, settings], port, user="nobody" if os.geteuid() == 0 else None):
            yield url.replace(f":{server.port}/", f":{port}/")


@contextmanager
def mongodb():
    mongod, port = program("mongod", "pymongo"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            mongod,
            "--dbpath",
            folder,
            "--port",
            str(port),
            "--bind_ip",
            "127.0.0.1",
            "--nounixsocket",
        ]
        with listening(command, port):
            yield f"mongodb://127.0.0.1:{port}"


@contextmanager
def redis():
    server, port = program("redis-server", "redis"), free_port()
    with listening([server, "--port", str(port), "--bind", "127.0.0.1", "--save", ""], port):
        yield f"redis://127.0.0.1:{port}"
