"""Where an image's data comes from."""

import bz2
import gzip
import hashlib
import lzma
import threading
import tracemalloc
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from berm.providers.openstack.images.downloads import zstd
from tests.support.clouds import PROVIDER
from tests.support.project import Project
from tests.support.proxy import DROP

DISK = bytes(range(256)) * 5000
IMAGE = "openstack_images_image_v2.it"


def md5(data):
    return hashlib.md5(data).hexdigest()


def image(arguments):
    return f"""
        resource "openstack_images_image_v2" "it" {{
          name             = var.prefix
          container_format = "bare"
          disk_format      = "raw"
          image_cache_path = "cache"
          {arguments}
        }}
    """


class Mirror(ThreadingHTTPServer):
    """By path, `files` holds the bytes to serve or a URL to redirect to. `cuts` replies break off halfway."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.seen, self.cuts = {"/disk": DISK}, [], 0


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.server.files.get(self.path)
        tag = isinstance(found, bytes) and f'"{md5(found)}"'
        status = 404 if found is None else 302 if not tag else 304 if self.headers["If-None-Match"] == tag else 200
        self.server.seen.append((status, self.headers["Authorization"], self.headers["X-Auth-Token"]))
        body = found if status == 200 else b""
        self.send_response(status)
        self.send_header(*(("ETag", tag) if tag else ("Location", found or "/")))
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.server.cuts -= 1
        self.wfile.write(body[: len(body) // 2] if self.server.cuts >= 0 else body)

    def log_message(self, *_):
        pass


def serve():
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mirror():
    yield from serve()


@pytest.fixture
def other_mirror():
    yield from serve()


def test_the_cache_serves_only_what_is_still_current(start, mirror):
    project = start(image(f'image_source_url = "{mirror.url}/disk"'))
    project.apply()
    project.assert_no_changes()
    project.apply(f"-replace={IMAGE}")
    assert project.attributes(IMAGE)["checksum"] == md5(DISK)
    mirror.files["/disk"] = b"a newer release"
    project.apply(f"-replace={IMAGE}")
    assert project.attributes(IMAGE)["checksum"] == md5(b"a newer release")
    assert [status for status, *_ in mirror.seen] == [200, 304, 200]


def test_images_of_one_source_share_a_download_that_survives_a_break(start, mirror):
    mirror.cuts = 1
    project = start(image(f'count = 3\nimage_source_url = "{mirror.url}/disk"'))
    project.apply()
    assert {each["attributes"]["checksum"] for each in project.instances().values()} == {md5(DISK)}
    assert len(mirror.seen) == 2


def test_credentials_go_only_where_they_belong(start, mirror, other_mirror):
    mirror.files = {"/latest": "/moved", "/moved": f"{other_mirror.url}/disk"}
    login = 'image_source_username = "me"\nimage_source_password = "secret"'
    start(image(f'image_source_url = "{mirror.url}/latest"\n{login}')).apply()
    assert mirror.seen == [(302, "Basic bWU6c2VjcmV0", None)] * 2
    assert other_mirror.seen == [(200, None, None)]


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd], ids=lambda codec: codec.__name__)
def test_decompress(start, mirror, codec):
    packed = codec.compress(DISK)
    mirror.files["/disk"] = packed[:-9]
    project = start(image(f'image_source_url = "{mirror.url}/disk"\ndecompress = true'))
    assert "Cannot decompress the image" in project.apply(code=1).text
    mirror.files["/disk"] = packed
    project.apply()
    assert project.attributes(IMAGE)["checksum"] == md5(DISK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('image_source_url = "URL/none"', "answered 404"),
        ('image_source_url = "URL/loop"', "redirects more than 10 times"),
        ('image_source_url = "URL/disk"\ndecompress = true', "not compressed with"),
        ('image_source_url = "disk.img"', "must be a URL"),
        ('local_file_path = "none.img"', "No such file"),
        ('local_file_path = "."', "not a regular file"),
        ("", "The image has no data"),
    ],
)
def test_a_source_that_fails_leaves_nothing(start, mirror, member, prefix, arguments, message):
    mirror.files["/loop"] = "/loop"
    project = start(image(arguments.replace("URL", mirror.url)))
    assert message in project.apply(code=1).text
    assert member.get(f"image/images?name={prefix}")["images"] == []
    assert list(project.directory.glob("cache/*")) == []


def test_the_sandbox_fetches_nothing(tmp_path, mirror):
    project = Project(tmp_path, prefix=["-sandbox"])
    text = image(f'count = 2\nimage_source_url = "{mirror.url}/disk"\nweb_download = count.index == 1')
    project.write(PROVIDER + text.replace("var.prefix", '"it"'))
    assert "The image was not downloaded" in project.apply().text
    assert {each["attributes"]["status"] for each in project.instances().values()} == {"active"}
    assert mirror.seen == []


def test_a_large_file_streams_with_progress(start, monkeypatch):
    monkeypatch.setattr("berm.provider.streams.PROGRESS_SECONDS", 0)
    project = start(image('local_file_path = "big.img"'))
    with (project.directory / "big.img").open("wb") as file:
        file.truncate(192 << 20)
    project.run("plan")
    tracemalloc.start()
    try:
        shown = project.apply().text
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "Uploading: 33.6 of 201.3 MB" in shown
    assert project.attributes(IMAGE)["size_bytes"] == 192 << 20
    assert peak < 96 << 20


def test_a_plan_shows_the_loss_and_respects_protection(start):
    project = start(image('local_file_path = "main.tf"\nprotected = !var.edited'))
    project.apply()
    assert "The image is protected" in project.run("plan", "-destroy", code=1).text
    project.apply("-var=edited=true")
    assert "The data of the image" in project.run("plan", "-destroy").text


def test_a_property_is_removed_although_the_reply_is_lost(watched, proxy):
    project = watched(image('local_file_path = "disk"\n properties = { a = "1", b = "1" }'))
    (project.directory / "disk").write_bytes(DISK)
    project.apply()
    proxy.intercept("PATCH", project.attributes(IMAGE)["id"], lambda reply: DROP)
    project.write(image('local_file_path = "disk"\n properties = { b = "2" }')).apply()
    assert {key: value for key, value in project.attributes(IMAGE)["properties"].items() if len(key) == 1} == {"b": "2"}
    project.assert_no_changes()


def test_web_download(lab, start, mirror):
    project = start(image(f'image_source_url = "{mirror.url}/later"\nweb_download = true'), lab["demo"])
    assert "Glance gave up" in project.apply(code=1).text
    mirror.files["/later"] = DISK
    project.apply()
    project.assert_no_changes()
    assert project.attributes(IMAGE)["checksum"] == md5(DISK)
