"""Secrets, beyond their life cycle. The sandbox has no Barbican."""

import pytest

from tests.support.proxy import Reply

SECRET = "openstack_keymanager_secret_v1.it"


def secret(arguments):
    return f'resource "openstack_keymanager_secret_v1" "it" {{\nname = var.prefix\n{arguments}\n}}\n'


def test_no_log_shows_a_payload(lab, start, caplog):
    payload = 'payload = jsonencode({ name = "hush-hush" })\npayload_content_type = "text/plain"'
    reader = f'data "openstack_keymanager_secret_v1" "it" {{ name = {SECRET}.name }}'
    project = start(secret(payload) + reader, lab["demo"])
    caplog.set_level("DEBUG", "berm.provider.http")
    shown = project.apply().text + caplog.text
    assert "/payload" in shown and "hush-hush" not in shown
    assert project.attributes(f"data.{SECRET}")["payload"] == '{"name":"hush-hush"}'


def test_only_another_payload_replaces_a_secret(lab, start):
    project = start(secret('payload = "one"\npayload_content_type = "text/plain"'), lab["demo"])
    project.apply()
    project.write(secret("")).assert_no_changes()
    project.write(secret('payload = "two"\npayload_content_type = "text/plain"'))
    assert project.actions() == {SECRET: "delete,create"}
    assert "The secret is deleted" in project.run("plan").text


@pytest.mark.parametrize("page", [b"<h1>Not Found</h1>", b'{"code": 404, "title": "Not Found", "description": "No"}'])
def test_a_proxys_404_does_not_make_a_secret_gone(lab, proxy, start, page):
    project = start(secret(""), lab["demo"] | {"HTTP_PROXY": proxy.url})
    project.apply()
    proxy.tamper = lambda request, forward: Reply(404, page) if "/secrets" in request.url else forward()
    try:
        assert "Cannot read the secret" in project.run("plan", code=1).text
    finally:
        proxy.tamper = lambda request, forward: forward()
