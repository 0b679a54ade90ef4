"""gRPC calls to one plugin, from the event loop or from the synchronous evaluator."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Thread
from urllib.parse import quote

import grpc

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # a large provider's schemas are tens of megabytes
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)


class Disconnected(Exception):
    pass


class Refused(Exception):
    """The call ended with a gRPC status instead of a reply."""


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as problem:
        if problem.code() == grpc.StatusCode.UNAVAILABLE:
            raise Disconnected from None
        raise Refused(problem.details()) from None


class Channel:
    def __init__(self, path: str) -> None:
        self._channel = grpc.insecure_channel(f"unix:{quote(os.fsencode(path))}", _OPTIONS)
        self._method = cache(self._channel.unary_unary)
        self._unanswered: set[grpc.Future[bytes]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    async def call(self, method: str, message: bytes) -> bytes:
        loop, answered = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # an interrupted run's loop is closed by now
                loop.call_soon_threadsafe(answered.set)

        reply: grpc.Future[bytes] = self._method(method).future(message)
        self._unanswered.add(reply)
        reply.add_done_callback(wake)
        await answered.wait()
        self._unanswered.remove(reply)
        with _translated():
            return reply.result()

    def call_blocking(self, method: str, message: bytes, timeout: float | None = None) -> bytes:
        with _translated():
            reply: bytes = self._method(method)(message, timeout=timeout)
        return reply

    def listen(self, method: str, sink: Callable[[bytes], None]) -> None:
        """For a call that replies with a stream of messages."""
        start: grpc.UnaryStreamMultiCallable[bytes, bytes] = self._channel.unary_stream(method)
        messages = start(b"")

        def take() -> None:
            with suppress(grpc.RpcError):
                for message in messages:
                    sink(message)

        Thread(target=take, daemon=True).start()

    def close(self) -> None:
        self._channel.close()
