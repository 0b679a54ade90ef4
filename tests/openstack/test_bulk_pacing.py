"""Requests in flight are bounded, and fewer while the cloud is under strain."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from berm.provider import pacing
from berm.provider.http import HttpClient
from berm.provider.pacing import MOST_IN_FLIGHT, Pacer
from berm.provider.transport import Transport


@pytest.fixture
def clock(monkeypatch):
    """Stands still, unless the test moves it."""
    now = [0.0]
    monkeypatch.setattr(pacing, "monotonic", lambda: now[0])
    return now


async def in_flight(pacer, requests, answer=lambda turn: None):
    """How many were in flight as each began."""
    flying, seen = set(), []

    async def request(number):
        async with pacer.turn() as turn:
            flying.add(number)
            seen.append(len(flying))
            for _ in range(5):
                await asyncio.sleep(0)
            answer(turn)
            flying.remove(number)

    await asyncio.gather(*map(request, range(requests)))
    return seen


@pytest.mark.parametrize("strain", ["refused", "slow"])
def test_the_limit_falls_under_strain_and_recovers(clock, strain):
    def answer(turn):
        turn.refused = strain == "refused"
        clock[0] += 11 * (strain == "slow")

    async def phases():
        pacer = Pacer()
        return [await in_flight(pacer, 100, *each) for each in ((), (answer,), ())]

    calm, strained, after = asyncio.run(phases())
    assert (max(calm), max(strained[50:]), max(after)) == (MOST_IN_FLIGHT, 2, MOST_IN_FLIGHT)


def test_nothing_starts_during_a_hold(clock):
    async def held():
        pacer = Pacer()
        pacer.hold(0.001)
        requests = asyncio.create_task(in_flight(pacer, 3))
        await asyncio.sleep(0.02)
        early = requests.done()
        clock[0] += 1
        return early, len(await requests)

    assert asyncio.run(held()) == (False, 3)


@pytest.mark.parametrize(("status", "cut", "held"), [(429, True, True), (503, True, False), (409, False, False)])
def test_the_client_tells_overload_from_other_refusals(monkeypatch, impatient, status, cut, held):
    strains, holds = [], []
    monkeypatch.setattr(Pacer, "_adjust", lambda _, strained: strains.append(strained))
    monkeypatch.setattr(Pacer, "hold", lambda _, seconds: holds.append(seconds))

    async def refuse(_):
        return web.Response(status=status)

    async def send():
        async with RawTestServer(refuse, host="127.0.0.1") as server:
            client = HttpClient(Transport())
            await client.send("GET", str(server.make_url("/")), {}, None, repeatable=True)
            await client.close()

    asyncio.run(send())
    assert (set(strains), bool(holds)) == ({cut}, held)
