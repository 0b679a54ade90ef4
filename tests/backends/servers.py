"""Real servers on loopback, from the folder that tools/lab/servers fills."""

import json
import os
import pwd
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.ports import reserved_port

KEYS = {"AWS_ACCESS_KEY_ID": "writer", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret"}
PG_PASSWORD = "not-a-real-password"
# Each reply goes out in one piece. On a busy machine, Go's AWS SDK can close a connection between headers and body.
_MOTO = """
import sys
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, run_simple

WSGIRequestHandler.wbufsize = 65536
run_simple("127.0.0.1", int(sys.argv[1]), DomainDispatcherApplication(create_backend_app))
"""


def until(condition, process=None):
    """Its result, once that is true. The test's timeout ends the wait."""
    while not (result := condition()):
        assert process is None or process.poll() is None, process.stdout and process.stdout.read()
        time.sleep(0.02)
    return result


@contextmanager
def _running(command, ready, stop=signal.SIGKILL, **options):
    def is_ready():
        with suppress(Exception):
            ready()
            return True

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            until(is_ready, process)
            yield
        finally:
            process.send_signal(stop)


def aws(service, port):
    import botocore.session
    from botocore.config import Config

    keys = {name.lower(): value for name, value in KEYS.items()}
    config = Config(proxies={}, retries={"total_max_attempts": 1}, request_checksum_calculation="when_required")
    url = f"http://127.0.0.1:{port}"
    return botocore.session.Session().create_client(service, "us-east-1", endpoint_url=url, config=config, **keys)


def sql(port, *statements, database="postgres"):
    import psycopg

    with psycopg.connect(f"postgres://berm:{PG_PASSWORD}@127.0.0.1:{port}/{database}", autocommit=True) as connection:
        cursor = [connection.execute(statement) for statement in statements][-1]
        return cursor.fetchall() if cursor.description else None


@contextmanager
def postgres(home):
    programs = home / "postgresql/bin"
    with reserved_port() as port, tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        Path(folder, "password").write_text(PG_PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            options["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(folder, options["user"], -1)
        initdb = [
            programs / "initdb",
            "-U",
            "berm",
            "-A",
            "md5",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run([*initdb, "data"], check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with _running(command, lambda: sql(port, "SELECT 1"), signal.SIGINT, **options):
            yield port


@contextmanager
def seaweed(home):
    """With the bucket "states". The user "narrow" may write only the keys that the peers need."""
    names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
    rights = {"writer": ["Admin", "Read", "Write", "List", "Tagging"], "narrow": ["Read", "List"]}
    rights["narrow"] += ["Write:states/*narrow.tfstate", "Write:states/*narrow.tfstate.tflock"]
    users = [
        {"name": name, "actions": actions, "credentials": [{"accessKey": name, "secretKey": "not-a-real-secret"}]}
        for name, actions in rights.items()
    ]

    def ready():
        with suppress(client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists):
            client.create_bucket(Bucket="states")
        client.put_object(Bucket="states", Key="ready", Body=b"x" * 2000)

    with ExitStack() as reservations, tempfile.TemporaryDirectory() as folder:
        ports = {name: reservations.enter_context(reserved_port()) for name in names}
        client = aws("s3", ports["s3.port"])
        Path(folder, "users.json").write_text(json.dumps({"identities": users}))
        command = [home / "seaweedfs/bin/weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-s3.ip.bind=127.0.0.1", "-s3.config=users.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")]
        command += ["-master.volumeSizeLimitMB=256", "-volume.max=50", "-master.raftHashicorp"]
        with _running([*command, *(f"-{name}={port}" for name, port in ports.items())], ready, cwd=folder):
            yield ports["s3.port"]


@contextmanager
def moto(home):
    """With the table "locks". It takes one request at a time, since its conditional writes are not atomic."""

    def ready():
        client.create_table(
            TableName="locks",
            KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )

    with reserved_port() as port:
        client, command = aws("dynamodb", port), [home / "moto/bin/python", "-c", _MOTO, port]
        with _running(command, ready, env={"AWS_EC2_METADATA_DISABLED": "true"}):
            yield port


class Cable(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, unless it is cut."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._target, self._ends, self._cut = self.server_address[1], port, [], False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, near, address):
        if not self._cut:
            with socket.create_connection(("127.0.0.1", self._target)) as far:
                self._ends += near, far
                threading.Thread(target=_pump, args=(far, near), daemon=True).start()
                _pump(near, far)

    def cut(self):
        self._cut = True
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._cut = False

    def __exit__(self, *problem):
        self.cut()
        self.shutdown()
        self.server_close()


def _pump(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
