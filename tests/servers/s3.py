"""S3 servers on loopback, and fixtures that give an empty `s3://bucket/prefix` on each.

Each server departs from AWS somewhere:

- moto has flat keys and honours every condition, but takes no lock, so two racing writers can win.
- MinIO is atomic, but ignores If-Match on DELETE, and If-Match on PUT recreates a deleted key.
  An object `a` hides `a/b` from listings.
- SeaweedFS honours every condition atomically, but racing writers wait in steps of a second, and an
  emptied folder blocks a file of the same name for a while.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path

import pytest

from tests.programs import require_program

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"
READER_KEY = "test-reader-key"
"""On SeaweedFS, an access key that may only read and list."""
BUCKET = "test-bucket"
START_SECONDS = 90


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


class S3Server:
    """A server process with one bucket. It keeps its port across a restart."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.port, *self.other_ports = free_ports(8)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def command(self):
        raise NotImplementedError

    @property
    def environment(self):
        """What a process needs for a plain `s3://` URL to lead here."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def client(self):
        """A boto3 client, to act as another program."""
        import boto3

        return boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint
        )

    def new_url(self):
        return f"s3://{BUCKET}/{uuid.uuid4().hex[:12]}"

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        inherited = {name: value for name, value in os.environ.items() if "AWS_" not in name}
        with open(self.folder / "server.log", "ab") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env=inherited | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self._wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def _wait_until_ready(self):
        from botocore.exceptions import BotoCoreError, ClientError

        give_up_at = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < give_up_at:
            with suppress(OSError, http.client.HTTPException, BotoCoreError, ClientError):
                with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as ping:
                    ping.request("GET", "/")
                    ping.getresponse()
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket=BUCKET)
                # SeaweedFS takes one write at once, and holds the next until 15 s after its start.
                for key in ("ready", "steady"):
                    self.client.put_object(Bucket=BUCKET, Key=key, Body=b"ready")
                return
            time.sleep(0.1)
        log = (self.folder / "server.log").read_text(errors="replace")
        raise RuntimeError(f"{type(self).__name__} did not start:\n{log[-2000:]}")


class Moto(S3Server):
    """Keeps its objects in memory, so a restart empties it."""

    def command(self):
        # Serving S3 alone spares each request the search for its service.
        program = (
            "from moto.moto_server.werkzeug_app import create_backend_app;"
            "from werkzeug.serving import run_simple;"
            f"run_simple('127.0.0.1', {self.port}, create_backend_app('s3'), threaded=True)"
        )
        return [sys.executable, "-c", program]


class MinIO(S3Server):
    def command(self):
        return [
            require_program("minio"),
            "server",
            "--quiet",
            f"--address=127.0.0.1:{self.port}",
            f"--certs-dir={self.folder / 'certs'}",
            str(self.folder / "data"),
        ]


class SeaweedFS(S3Server):
    def command(self):
        rights = {ACCESS_KEY: ["Admin", "Read", "Write", "List"], READER_KEY: ["Read", "List"]}
        identities = [
            {
                "name": key,
                "credentials": [{"accessKey": key, "secretKey": SECRET_KEY}],
                "actions": actions,
            }
            for key, actions in rights.items()
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        services = ("master", "volume", "filer")
        ports = ["s3.port.grpc", *(f"{s}.{p}" for s in services for p in ("port", "port.grpc"))]
        return [
            require_program("weed"),
            "-logtostderr=true",
            "server",
            f"-dir={self.folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=1000",
            "-filer",
            "-filer.localSocket=filer.sock",
            "-s3",
            f"-s3.config={self.folder / 's3.json'}",
            f"-s3.port={self.port}",
            "-s3.port.iceberg=0",
            "-s3.localSocket=s3.sock",
            *(f"-{name}={port}" for name, port in zip(ports, self.other_ports, strict=True)),
        ]


@pytest.fixture(scope="session")
def moto_server(tmp_path_factory):
    with Moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with MinIO(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs_server(tmp_path_factory):
    with SeaweedFS(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


def url_on(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server.new_url()


@pytest.fixture
def moto_url(moto_server, monkeypatch):
    return url_on(moto_server, monkeypatch)


@pytest.fixture
def minio_url(minio_server, monkeypatch):
    return url_on(minio_server, monkeypatch)


@pytest.fixture
def seaweedfs_url(seaweedfs_server, monkeypatch):
    return url_on(seaweedfs_server, monkeypatch)


@pytest.fixture
def s3_url(moto_url):
    """For work that does not race. Races need `minio_url` or `seaweedfs_url`."""
    return moto_url
