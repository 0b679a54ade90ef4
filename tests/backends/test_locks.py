"""Locks, races, crashes and outages."""

import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from berm import BermError, Workspace
from berm.state import hold as holding
from berm.state import holder
from berm.state.backends import Reply, Surroundings, open_backend, swift
from berm.state.cipher import Cipher
from berm.state.journal import parse_journal
from berm.state.store import Store
from tests.backends.places import KINDS, Place, listed, lock_id
from tests.backends.servers import until
from tests.state.conftest import HELD
from tests.support.project import Project

REFUSED = "Error acquiring the state lock"
FIRST, SECOND, LAST = (f"terraform_data.{name}" for name in ("first", "held", "last"))


def go(project):
    (project.directory / "go").touch()


def wait_for_upload(place):
    """On http, progress follows within a window. Elsewhere it is there before work goes on."""
    watcher = place.checkout()
    if place.type == "http":
        until(lambda: SECOND in watcher.run("state", "list", code=None).stdout)
    return watcher


def as_if_elsewhere(monkeypatch):
    monkeypatch.setattr(holder, "_realm", lambda: b"far away")


def test_berm_keeps_tofu_out(shared_place, hold, tofu):
    ours, theirs = shared_place.checkout(), shared_place.checkout(HELD, tofu)
    process = hold(ours)
    assert REFUSED in theirs.run("plan", code=1).text
    go(ours)
    assert process.wait() == 0
    theirs.assert_no_changes()


def test_tofu_keeps_berm_out(shared_place, hold, tofu):
    ours, theirs = shared_place.checkout(HELD), shared_place.checkout(tool=tofu)
    process = hold(theirs)
    assert REFUSED in ours.run("plan", code=1).text
    go(theirs)
    ours.assert_no_changes("-lock-timeout=5m")
    assert process.wait() == 0


@pytest.mark.parametrize("kind", ["http", "s3", "dynamodb"])
@pytest.mark.parametrize("dead", ["berm", "tofu"])
def test_each_tool_can_force_the_others_lock(make_place, hold, tofu, kind, dead):
    place = make_place(kind)
    victim, rescuer = (place.checkout(HELD, tool) for tool in ((None, tofu) if dead == "berm" else (tofu, None)))
    hold(victim).kill()
    rescuer.run("force-unlock", "-force", lock_id(rescuer.run("plan", code=1)))
    rescuer.run("plan")


def test_a_paused_holder_keeps_its_lock(place, hold):
    project, other = place.checkout(), place.checkout(HELD)
    process = hold(project)
    process.send_signal(signal.SIGSTOP)
    text = other.run("plan", code=1).text
    process.send_signal(signal.SIGCONT)
    assert all(word in text for word in (REFUSED, "Who:", "Created:", "Last seen:", "force-unlock"))
    assert "no lock with the ID" in other.run("force-unlock", "-force", "12345678", code=1).text
    go(project)
    assert process.wait() == 0


def test_a_run_without_the_lock_only_reads_a_live_journal(make_place, hold):
    place = make_place("s3")
    project, other = place.checkout(), place.checkout(HELD)
    process = hold(project)
    assert other.actions("-lock=false") == {SECOND: "delete,create", LAST: "create"}
    assert REFUSED in other.apply("-lock=false", code=1).text
    go(project)
    assert process.wait() == 0


def test_the_last_sign_of_life_is_told(make_place, monkeypatch):
    place = make_place("s3")
    project, other = place.checkout(HELD), place.checkout(HELD)
    monkeypatch.setattr(holding, "HEARTBEAT", 0.05)
    with Workspace(project.directory, environment=project.environment).stores.editing("test"):
        monkeypatch.setattr(holder, "now", lambda: "2031-02-03T04:05:06Z")
        until(lambda: "Last seen: 2031-02-03T04:05:06Z" in other.run("plan", code=1).text)


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_runner_that_vanishes_with_its_disk_loses_nothing(place, hold, monkeypatch, same_machine):
    project = place.checkout()
    process = hold(project)
    other = wait_for_upload(place).write(HELD)
    process.kill()
    process.wait()
    go(project)
    shutil.move(project.directory, project.directory.with_name("gone"))
    if not same_machine and place.type != "pg":
        as_if_elsewhere(monkeypatch)
        other.run("force-unlock", lock_id(other.run("plan", code=1)), stdin="yes\n")
    text = other.run("plan", "-lock-timeout=1m").text
    assert ("Took over a dead run's lock" in text) == (same_machine and place.type != "pg")
    assert ("Recovered an interrupted apply" in text) == (place.type != "http")
    assert other.actions() == {SECOND: "delete,create", LAST: "create"}


def test_a_journal_that_another_folder_took_up_is_not_replayed_again(place, hold):
    project = place.checkout()
    process = hold(project)
    other = wait_for_upload(place).write(HELD)
    journal = next(project.directory.glob(".terraform/berm/*.journal"))

    def is_all_shipped():
        replay = parse_journal(journal.read_bytes(), "", Cipher())
        return replay.shipped >= max(replay.lines.values())

    until(is_all_shipped)
    process.kill()
    process.wait()
    go(other)
    other.apply("-lock-timeout=1m")
    assert "interrupted" not in project.assert_no_changes().text and not journal.exists()


def test_a_journal_is_not_replayed_after_tofu(make_place, hold, tofu):
    place = make_place("pg")
    process = hold(place.checkout())
    process.kill()
    process.wait()
    place.checkout('resource "terraform_data" "theirs" {}', tofu).apply("-lock-timeout=1m")
    other = place.checkout(HELD)
    text = other.run("plan", code=1).text
    assert "State changed after an interrupted apply" in text and f"{FIRST} [id=" in text
    assert listed(other) == ["terraform_data.theirs"]


def test_a_holder_that_lost_its_lock_cannot_write(place, hold):
    project = place.checkout()
    process = hold(project)
    other = wait_for_upload(place).write('resource "terraform_data" "other" {}')
    other.run("force-unlock", "-force", lock_id(other.run("plan", code=1)))
    other.apply("-lock-timeout=1m")
    saved = other.run("state", "pull").stdout
    go(project)
    output = process.stdout.read()
    assert process.wait() == 1 and "The state was not saved" in output, output
    assert other.run("state", "pull").stdout == saved
    assert "replaces whatever another run has saved" in " ".join(output.split())
    assert "interrupted" not in other.assert_no_changes().text
    assert "State changed after an interrupted apply" in project.run("plan", code=1).text


def gate(name, after):
    return f"""
resource "terraform_data" "{name}" {{
  input = {after}
  provisioner "local-exec" {{
    command = "touch at-{name}; for i in $(seq 3000); do test -e open-{name} && break; sleep 0.02; done"
  }}
}}
"""


@pytest.mark.parametrize("kind", ["http", "pg", "s3", "dynamodb"])
def test_an_outage_stops_the_apply_and_the_next_run_takes_it_up(make_place, monkeypatch, kind):
    place = make_place(kind, cable=True)
    stack = gate("one", 1) + gate("two", 2) + 'resource "terraform_data" "never" { input = terraform_data.two.id }'
    project, noticed, fail = place.checkout(stack), threading.Event(), Store._fail
    monkeypatch.setattr(Store, "_fail", lambda *arguments: (fail(*arguments), noticed.set()))
    with ThreadPoolExecutor() as pool:
        apply = pool.submit(project.apply, code=1)
        until(lambda: len(list(project.directory.glob("at-*"))) == 2 or apply.done())
        place.cable.cut()
        (project.directory / "open-one").touch()
        until(lambda: noticed.is_set() or apply.done())
        (project.directory / "open-two").touch()
    text = apply.result().text
    assert "The state was not saved" in text and "saved the state" not in text and "never: Creating" not in text
    place.cable.mend()
    assert "Recovered an interrupted apply" in project.run("plan", "-lock-timeout=1m").text
    assert place.checkout(stack).actions() == {"terraform_data.never": "create"}


@pytest.mark.parametrize("kind", [*KINDS, "local"])
def test_twenty_racing_applies_lose_no_write(make_place, tmp_path, kind):
    """Each makes one instance of twenty. In threads, since every run has its own connection and lock."""
    local = Place(tmp_path, "local", {"path": str(tmp_path / "shared.tfstate")}, {})
    project = (local if kind == "local" else make_place(kind)).checkout('resource "terraform_data" "a" { count = 20 }')
    addresses = [f"terraform_data.a[{index}]" for index in range(20)]

    def apply(address):
        folder = shutil.copytree(project.directory, tmp_path / address)
        return Project(folder, project.environment).apply(f"-target={address}", "-lock-timeout=9m", code=None)

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(apply, addresses))
    assert [result.text for result in results if result.code] == []
    assert listed(project) == addresses


@pytest.mark.parametrize("had_to_wait", [False, True])
def test_on_swift_a_run_that_had_to_wait_allows_for_a_rivals_slow_write(tmp_path, monkeypatch, had_to_wait):
    """Both writes pass Swift's condition. Ours takes no time, and the rival's lands 0.3 s later.

    A run that has seen no other does not pause that long.
    """
    stored, rival = {}, {"ID": "rival"}

    def send(method, path, headers, body):
        if method == "PUT":
            stored["lock"] = body
        return Reply(200 if stored else 404, {"X-Trans-Id": "1"}, stored.get("lock", b""))

    def sleep(seconds):
        if seconds > 0.3:
            stored["lock"] = holder.format_info(rival)

    monkeypatch.setattr(swift, "time", SimpleNamespace(monotonic=lambda: 0, sleep=sleep))
    around = Surroundings(tmp_path, {}, None, None, lambda login: SimpleNamespace(url="", send=send))
    storage = open_backend("swift", {"container": "c"}, around).storage("default")
    if had_to_wait:
        stored["lock"] = holder.format_info({"ID": "earlier"})
        assert storage.lock({"ID": "ours"}) == {"ID": "earlier"}
        stored.clear()
    assert storage.lock({"ID": "ours"}) == (rival if had_to_wait else None)


def test_without_a_lock_the_journal_and_the_etag_guard_the_state(make_place, hold, monkeypatch):
    place = make_place("s3")
    del place.settings["use_lockfile"]
    project, other = place.checkout(), place.checkout(HELD)
    process = hold(project)
    refusal = other.apply(code=1)
    process.kill()
    process.wait()
    as_if_elsewhere(monkeypatch)
    assert "Recovered" in other.run("force-unlock", "-force", lock_id(refusal)).text
    with Workspace(other.directory, environment=other.environment).stores.editing("test") as store:
        place.checkout().run("state", "rm", FIRST)
        store.state.objects.clear()
        with pytest.raises(BermError, match="changed during this run"):
            store.save()
    assert listed(other) == [SECOND]


def test_an_http_server_that_checks_no_lock_id_keeps_the_newer_state(make_place, gitlab):
    strict = gitlab.answer

    def lenient(method, name, rest, id, body):
        if method == "POST" and not rest:  # it keeps one document, in a spelling of its own
            gitlab.versions[name] = {0: json.dumps(json.loads(body)).encode()}
            return 200, b""
        return strict(method, name, rest, id, body)

    gitlab.answer = lenient
    place = make_place("http")
    project, other = place.checkout(), place.checkout('resource "terraform_data" "other" {}')
    with Workspace(project.directory, environment=project.environment).stores.editing("test") as store:
        for _ in range(2):
            store.state.serial += 1
            store.save()
        other.run("force-unlock", "-force", lock_id(other.run("plan", code=1)))
        other.apply()
        store.state.serial += 1
        with pytest.raises(BermError, match="Another run has written"):
            store.save()
    assert listed(other) == ["terraform_data.other"]
