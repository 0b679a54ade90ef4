"""Turns many concurrent questions into few requests."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from itertools import islice
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_GATHERING_TIME = 0.002


class Batcher(Generic[K, V]):
    """Answers each key from a load that began after it was asked for, so an answer is never stale."""

    def __init__(self, load: Callable[[list[K]], Awaitable[Mapping[K, V]]], most: int | None = None) -> None:
        """`most` is how many keys one load may be given."""
        self._load = load
        self._most = most
        self._waiting: dict[K, list[asyncio.Future[V | None]]] = {}
        self._worker: asyncio.Task[None] | None = None

    async def get(self, key: K) -> V | None:
        """None if the load left the key out."""
        answer: asyncio.Future[V | None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, []).append(answer)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            gathered = 0
            while gathered < len(self._waiting):
                gathered = len(self._waiting)
                await asyncio.sleep(_GATHERING_TIME)
            batch = {key: self._waiting.pop(key) for key in list(islice(self._waiting, self._most))}
            (found,) = await asyncio.gather(self._load(list(batch)), return_exceptions=True)
            for key, answers in batch.items():
                for answer in answers:
                    if answer.done():
                        continue  # its caller was cancelled
                    if isinstance(found, BaseException):
                        answer.set_exception(found)
                    else:
                        answer.set_result(found.get(key))


class Memo(Generic[K, V]):
    """Works out each key's answer once, also for callers that ask at the same time. A failure is not remembered."""

    def __init__(self) -> None:
        self._answers: dict[K, asyncio.Future[V]] = {}

    async def get(
        self, key: K, compute: Callable[[], Coroutine[Any, Any, V]], keep: Callable[[V], bool] = lambda _: True
    ) -> V:
        answer = self._answers.get(key)
        if answer is None or (
            answer.done() and (answer.cancelled() or answer.exception() or not keep(answer.result()))
        ):
            answer = self._answers[key] = asyncio.create_task(compute())
        return await asyncio.shield(answer)

    def put(self, key: K, value: V) -> None:
        answer = self._answers[key] = asyncio.get_running_loop().create_future()
        answer.set_result(value)
