import asyncio

import pytest

from berm.provider.batching import Batcher, Memo


def test_a_question_asked_during_a_load_waits_for_the_next():
    loads = []

    async def run():
        late = []

        async def load(keys):
            loads.append(keys)
            if not late:
                late.append(asyncio.create_task(batcher.get("a")))
                await asyncio.sleep(0)
            return {"a": len(loads)}

        batcher = Batcher(load)
        return [*await asyncio.gather(*map(batcher.get, "aba")), await late[0]]

    assert asyncio.run(run()) == [1, None, 1, 2]
    assert loads == [["a", "b"], ["a"]]


def test_a_failed_load_fails_each_of_its_questions():
    async def load(keys):
        raise OSError

    async def run():
        return await asyncio.gather(*map(Batcher(load).get, "ab"), return_exceptions=True)

    assert list(map(type, asyncio.run(run()))) == [OSError, OSError]


def test_a_memo_keeps_answers_but_not_failures():
    divisors = [0, 1, 2]

    async def compute():
        return 1 / divisors.pop(0)

    async def run():
        memo = Memo()
        with pytest.raises(ZeroDivisionError):
            await memo.get("a", compute)
        return await asyncio.gather(memo.get("a", compute), memo.get("a", compute))

    assert asyncio.run(run()) == [1, 1]
