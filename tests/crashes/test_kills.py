"""Kills berm, or fills its disk, in apply, replace and destroy. BERM_TEST_CRASHES=all runs the long version."""

import os
import random
import re
import signal

import pytest

from tests.crashes.inventory import assert_same, bodies, in_cloud, in_state, plant_look_alikes

LONG = os.environ.get("BERM_TEST_CRASHES") == "all"
APPLY, REPLACE, DESTROY = PHASES = (
    ("apply", "-auto-approve"),
    ("apply", "-auto-approve", "-var=generation=1"),
    ("destroy", "-auto-approve", "-var=generation=1"),
)
SHARDS = 8


class Trials:
    def __init__(self, site, seed, record_property):
        self.site, self.random, self.record = site, random.Random(seed), record_property
        self.look_alikes = plant_look_alikes(site.client, site.variables)
        self.others = in_cloud(self.look_alikes)
        self.kills = 0

    def measure(self):
        """Each phase's seconds from its first journal write to its last, when nothing disturbs it."""
        runs = {phase: self.site.doomed("none", 0, 0, *phase) for phase in PHASES}
        assert not any(run.returncode for run in runs.values()), runs
        return {phase: float(run.stderr.split()[-1]) for phase, run in runs.items()}

    def strike(self, phase, kind, amount):
        """Whether the disaster came before berm was done. Either way, the phase is complete afterwards."""
        run = self.site.doomed(kind, amount, self.random.choice((0, 0.5, 1)), *phase)
        print(phase, kind, amount, run.stdout[-3000:], run.stderr)
        assert run.returncode in (0, 1 if kind == "disk" else -signal.SIGKILL)
        assert "Traceback" not in run.stderr and "Internal error" not in run.stderr
        if run.returncode:
            self.kills += 1
            self.record(kind, PHASES.index(phase))
        # The user may have changed their mind meanwhile.
        following = self.random.choice(PHASES) if LONG and self.random.random() < 0.3 else phase
        self.converge(following)
        if following != phase:
            self.converge(phase)
        return bool(run.returncode)

    def converge(self, phase):
        site = self.site
        run = site.run(*phase, code=None)
        print(phase, run.stdout[-6000:], run.stderr)
        if "A server group may have been made" in run.text:
            # Nothing can prove whose a server group is, so this is the user's part.
            (id,) = re.findall(r"- \S+ \(([0-9a-f-]{36})\)", run.text.partition("may have been made")[2])
            assert ("compute_servergroup_v2", id) not in self.others
            site.client.remove(f"compute/os-server-groups/{id}")
            self.record("unproven", id)
            run = site.run(*phase, code=None)
        assert run.code == 0, run.text
        assert_same(site.client, site, self.others)
        assert len(in_state(site)) == (0 if phase == DESTROY else 15)
        if phase != DESTROY:
            site.assert_no_changes(*phase[2:])
            assert "PRIVATE KEY" in site.attributes("openstack_compute_keypair_v2.it")["private_key"]

    def assert_look_alikes_untouched(self):
        now = bodies(self.site.client)
        assert {key: now.get(key) for key in self.look_alikes} == self.look_alikes


@pytest.fixture
def sandbox_options():
    return {"latency": 0.02, "build_time": 0.1} if LONG else {}


def kill_at_random(trials, count):
    seconds = trials.measure()
    while trials.kills < count:
        for phase in PHASES:
            moment = trials.random.uniform(0, seconds[phase])
            if not trials.strike(phase, "time", moment):
                seconds[phase] = moment  # the machine has become faster
    trials.assert_look_alikes_untouched()


@pytest.mark.parametrize("seed", range(SHARDS if LONG else 1))
def test_kills_at_random_moments(in_sandbox, seed, record_property):
    kill_at_random(Trials(in_sandbox, seed, record_property), 25 if LONG else 2)


@pytest.mark.parametrize("seed", range(5 if LONG else 1))
def test_kills_on_the_lab(in_lab, seed, record_property, monkeypatch):
    trials = Trials(in_lab, seed, record_property)
    if LONG:
        kill_at_random(trials, 6)
    else:
        with monkeypatch.context() as patch:
            # Beside other tests, Neutron can take longer over a floating IP than berm looks for it.
            patch.setattr("berm.provider.recovery._PATIENCE", 90)
            assert trials.strike(APPLY, "write", 25)
        assert trials.strike(DESTROY, "write", 10)
        trials.assert_look_alikes_untouched()


@pytest.mark.parametrize("first", range(1, SHARDS + 1) if LONG else [20])
def test_a_kill_at_each_journal_write(in_sandbox, first, record_property):
    trials = Trials(in_sandbox, first, record_property)
    for number in range(first, 1000, SHARDS) if LONG else [first]:
        if not sum(trials.strike(phase, "write", number) for phase in PHASES):
            break
    assert trials.kills >= len(PHASES)
    trials.assert_look_alikes_untouched()


@pytest.mark.parametrize("size", (0, 100, 1000, 3000, 6000, 10_000, 15_000, 22_000, 30_000, 45_000) if LONG else [6000])
def test_a_full_disk(in_sandbox, size, record_property):
    trials = Trials(in_sandbox, size, record_property)
    for phase in PHASES:
        trials.strike(phase, "disk", size)
    assert trials.kills
    trials.assert_look_alikes_untouched()
