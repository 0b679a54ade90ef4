"""berm from Python."""

import asyncio
import os
import signal
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest

from berm import BermError, PlanOptions, Unknown, Workspace, to_plain
from berm.state.store import Store

STACK = """
variable "names" { type = list(string) }
resource "terraform_data" "a" {
  for_each = toset(var.names)
  input    = upper(each.key)
}
output "all" { value = { for name, each in terraform_data.a : name => each.output } }
"""


def test_plan_apply_and_destroy(project, monkeypatch):
    printers = set()  # by thread, since an earlier test's server may still be complaining
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "write", lambda text: printers.add(threading.current_thread()))
    events, before = [], (os.getcwd(), dict(os.environ))
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x", "y"]}, listener=events.append)
    plan = workspace.plan()
    assert [(str(change.slot), change.action) for change in plan.changes] == [
        ('terraform_data.a["x"]', "create"),
        ('terraform_data.a["y"]', "create"),
    ]
    after = to_plain(plan.changes[0].after)
    assert after["input"] == "X" and isinstance(after["id"], Unknown)
    assert workspace.apply(plan).added == 2
    assert workspace.outputs() == {"all": {"x": "X", "y": "Y"}}
    assert [event.stage for event in events if event.slot == plan.changes[0].slot] == ["started", "done"]
    assert not workspace.plan().has_changes
    assert workspace.plan(PlanOptions(mode="destroy")).has_changes
    assert workspace.destroy().destroyed == 2
    assert (os.getcwd(), dict(os.environ)) == before
    assert threading.current_thread() not in printers


def test_a_plan_is_applied_only_once(project):
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x"]})
    plan = workspace.plan()
    workspace.apply(plan)
    with pytest.raises(BermError, match="stale"):
        workspace.apply(plan)


def test_a_workspace_sees_each_edit_of_a_file(project):
    workspace = Workspace(project.directory)
    for value in ("a", "b", "a"):
        project.write(f'output "it" {{ value = "{value}" }}')
        workspace.apply()
        assert workspace.outputs() == {"it": value}


def test_errors_carry_their_place(project):
    workspace = Workspace(project.write('\noutput "a" { value = var.absent }').directory)
    (found,) = workspace.validate()
    assert (found.severity, found.range.source.filename, found.range.line) == ("error", "main.tf", 2)
    with pytest.raises(BermError) as raised:
        workspace.plan()
    assert [each.summary for each in raised.value.diagnostics] == [found.summary]


def test_the_async_methods_tell_events_on_the_callers_loop(project):
    threads = set()
    workspace = Workspace(
        project.write(STACK).directory,
        variables={"names": ["x"]},
        listener=lambda _: threads.add(threading.get_ident()),
    )

    async def main():
        with pytest.raises(BermError, match="_async"):
            workspace.plan()
        assert (await workspace.apply_async(await workspace.plan_async())).added == 1
        assert await workspace.outputs_async() == {"all": {"x": "X"}}
        assert (await workspace.destroy_async()).destroyed == 1

    asyncio.run(main())
    assert threads == {threading.get_ident()}


def test_an_async_listener_is_refused(project):
    async def listener(event): ...

    with pytest.raises(BermError, match="not awaited"):
        Workspace(project.directory, listener=listener)


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ({"a": [0.1, 2, 1e-7]}, {"a": [0.1, 2, 1e-7]}),
        (Decimal("0.3"), 0.3),
        ({"b", "a"}, ["a", "b"]),
        ([Path("/keys/id.pub")], ["/keys/id.pub"]),
        (10**30, 10**30),
    ],
)
def test_values_are_those_of_ordinary_python(project, given, returned):
    project.write('variable "v" {}\noutput "v" { value = var.v }\nresource "terraform_data" "a" { input = var.v }')
    workspace = Workspace(project.directory, variables={"v": given})
    plan = workspace.plan()
    workspace.apply(plan)
    assert repr(to_plain(plan.changes[0].after)["input"]) == repr(workspace.outputs()["v"]) == repr(returned)


@pytest.mark.parametrize("given", [{1: "a"}, [b""], Decimal("NaN")])
def test_what_is_no_value_is_refused(project, given):
    with pytest.raises(BermError, match=r"In var\.v"):
        Workspace(project.write('variable "v" {}').directory, variables={"v": given}).plan()


def test_the_slot_of_a_change_serves_as_an_address(project):
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x", "y"]})
    workspace.apply()
    slot = workspace.plan().changes[1].slot
    plan = workspace.plan(PlanOptions(targets=[slot], replace=[slot]))
    assert [(change.slot, change.action) for change in plan.changes] == [(slot, "delete-create")]


@pytest.mark.parametrize("times", [1, 3])
def test_cancelling_an_apply_starts_nothing_new_and_saves(project, times, monkeypatch):
    may_save, save = threading.Event(), Store.save
    monkeypatch.setattr(Store, "save", lambda store: may_save.wait() and save(store))
    project.write("""
        resource "terraform_data" "held" {
          provisioner "local-exec" { command = "exec sleep 600" }
        }
        resource "terraform_data" "last" { input = terraform_data.held.id }
    """)

    async def main():
        ready = asyncio.Event()
        workspace = Workspace(project.directory, listener=lambda event: event.stage == "output" and ready.set())
        task = asyncio.create_task(workspace.apply_async())
        await ready.wait()
        for _ in range(times):
            task.cancel()
            await asyncio.sleep(0.01)
        ended_early = task.done()
        may_save.set()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not ended_early

    asyncio.run(main())
    assert list(project.instances()) == ["terraform_data.held"]


def test_a_signal_to_another_thread_still_interrupts(project):
    def signal_this_thread():
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)

    async def sleep_for_ever():
        threading.Timer(0.05, signal_this_thread).start()
        await asyncio.Event().wait()

    with Workspace(project.directory).session() as session:
        before = signal.signal(signal.SIGUSR1, lambda *_: session.interrupt())
        try:
            with pytest.raises(BermError, match="Operation interrupted"):
                session.run(sleep_for_ever())
        finally:
            signal.signal(signal.SIGUSR1, before)


def test_home_is_that_of_the_given_environment(project, berm_sandbox):
    project.write("child", "home/name").write('output "word" { value = file("~/name") }', "child/main.tf")
    project.write("""
        module "child" { source = "./${file("~/name")}" }
        resource "openstack_images_image_v2" "disk" {
          name             = module.child.word
          local_file_path  = "~/name"
          disk_format      = "raw"
          container_format = "bare"
        }
        output "all" { value = [pathexpand("~"), module.child.word, openstack_images_image_v2.disk.size_bytes] }
    """)
    home = str(project.directory / "home")
    workspace = Workspace(project.directory, environment=berm_sandbox.environment() | {"HOME": home})
    workspace.apply()
    assert list(workspace.outputs()["all"]) == [home, "child", 5]


@pytest.mark.parametrize("round", range(2))
def test_the_fixture_gives_each_test_one_new_cloud(berm_sandbox, project, tmp_path, round):
    project.write('resource "openstack_networking_network_v2" "a" { name = "only" }')
    project.write(
        'data "openstack_networking_network_v2" "a" { name = "only" }\n'
        'output "id" { value = data.openstack_networking_network_v2.a.id }',
        "reader/main.tf",
    )
    assert berm_sandbox.workspace(project.directory).apply().added == 1
    assert not berm_sandbox.workspace(project.directory).plan().has_changes
    reader = berm_sandbox.workspace(project.directory / "reader")
    assert reader.apply().destroyed == 0 and reader.outputs()["id"]
    assert sorted(path.name for path in project.directory.iterdir()) == ["main.tf", "reader"]


def test_options_take_addresses_as_text(project):
    workspace = Workspace(project.write(STACK).directory, variables={"names": ["x", "y"]})

    def planned(**options):
        changes = workspace.plan(PlanOptions(**options)).changes
        return [(change.slot.address.key, change.action) for change in changes if change.action != "no-op"]

    assert planned(targets=['terraform_data.a["x"]']) == [("x", "create")]
    assert planned(excludes='terraform_data.a["x"]') == [("y", "create")]
    workspace.apply()
    assert planned(replace=['terraform_data.a["y"]']) == [("y", "delete-create")]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ({}, {"mode": "destory"}, "not 'destory'"),
        ({}, {"replace": ["a b"]}, "Invalid"),
        ({}, {"replace": ["data.a.b"]}, "Only a managed resource"),
        ({}, {"replace": ["a.b"], "mode": "destroy"}, "only in a normal plan"),
        ({}, {"targets": ["a.b"], "excludes": ["a.c"]}, "not both"),
        ({"parallelism": -1}, {}, "cannot be negative"),
        ({"variables": {"names": object()}}, {}, "In var.names, a Python object"),
        ({"directory": "no-such-folder"}, {}, "no-such-folder cannot be read"),
    ],
)
def test_bad_arguments_are_named(project, arguments, options, message):
    usual = {"directory": project.write(STACK).directory, "variables": {"names": ["x"]}}
    with pytest.raises(BermError, match=message):
        Workspace(**usual | arguments).plan(PlanOptions(**options))


def test_printed_results_show_no_values(project):
    workspace = Workspace(project.write('resource "terraform_data" "a" { input = sensitive("hunter2") }').directory)
    plan = workspace.plan()
    assert repr([plan, *plan.changes, workspace.apply(plan)]) == (
        "[<Plan: normal, changes=1>, <Change: create terraform_data.a>, "
        "<Applied: added=1, changed=0, destroyed=0, imported=0, forgotten=0>]"
    )


def test_a_failing_listener_stops_the_run_and_loses_nothing(project):
    def listener(event):
        if event.stage == "done":
            raise ZeroDivisionError

    chain = 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }'
    workspace = Workspace(project.write(chain).directory, listener=listener)
    with pytest.raises(ZeroDivisionError):
        workspace.apply()
    assert [change.action for change in Workspace(project.directory).plan().changes] == ["no-op", "create"]


def test_an_interrupted_destroy_does_not_advise_an_apply(project):
    def listener(event):
        if getattr(event, "activity", "") == "delete":
            workspace.sessions[0].interrupt()

    chain = 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }'
    workspace = Workspace(project.write(chain).directory, listener=listener)
    workspace.apply()
    with pytest.raises(BermError, match="Destroy again to do the rest"):
        workspace.destroy()


def test_a_saved_plan_is_applied_by_its_path(project):
    project.write(STACK).run("plan", '-var=names=["x"]', "-out=saved")
    workspace = Workspace(project.directory)
    with pytest.raises(BermError, match="absent"):
        workspace.apply("absent")
    assert (workspace.apply("saved").added, workspace.outputs()) == (1, {"all": {"x": "X"}})
