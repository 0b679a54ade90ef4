"""gRPC calls to one plugin, as HTTP/2 frames on its Unix socket.

A general client spends more CPU on a call than the plugin does, and cannot serve the synchronous evaluator.
"""

import asyncio
import selectors
import socket
from collections.abc import Callable
from functools import cache
from struct import Struct
from time import monotonic
from urllib.parse import unquote

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME = Struct(">IBI")  # length and kind, flags, stream
_MESSAGE = Struct(">BI")  # compressed, length
_SETTING = Struct(">HI")
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE, _CONTINUATION = 0, 1, 3, 4, 6, 8, 9
_END_STREAM = _ACKNOWLEDGE = 1
_END_HEADERS = 4
_HEADER_TABLE_SIZE, _INITIAL_WINDOW = 1, 4
_DEFAULT_WINDOW = 65535
_WIDE_WINDOW = 1 << 30
_LONGEST_FRAME = 16384


class Disconnected(Exception):
    pass


class Refused(Exception):
    """The call ended with a gRPC status instead of a reply."""


class _Call:
    __slots__ = ("ended", "future", "headers", "received", "sink", "unsent", "window")

    def __init__(self, message: bytes, window: int) -> None:
        self.unsent = memoryview(_MESSAGE.pack(0, len(message)) + message)
        self.window = window
        self.received = bytearray()
        self.headers = b""  # the last block, which holds the status
        self.ended = False
        self.future: asyncio.Future[None] | None = None
        self.sink: Callable[[bytes], None] | None = None

    def take(self) -> bytes | None:
        """The next whole message."""
        if len(self.received) < _MESSAGE.size:
            return None
        end = _MESSAGE.size + _MESSAGE.unpack_from(self.received)[1]
        if len(self.received) < end:
            return None
        message = bytes(memoryview(self.received)[_MESSAGE.size : end])
        del self.received[:end]
        return message

    def reply(self) -> bytes:
        if not self.ended:
            raise Disconnected
        if (message := self.take()) is not None:
            return message
        from hpack import Decoder

        trailers = dict(Decoder(max_header_list_size=_WIDE_WINDOW).decode(self.headers, raw=True))
        raise Refused(unquote(trailers.get(b"grpc-message", b"the call was reset")))


@cache
def _request_headers(method: str) -> bytes:
    """Each as an HPACK literal, whose length fits in its first byte."""
    headers = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "localhost"}
    headers |= {"content-type": "application/grpc", "te": "trailers"}
    return b"".join(b"\0%c%b%c%b" % (len(n), n.encode(), len(v), v.encode()) for n, v in headers.items())


class Channel:
    def __init__(self, path: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(path)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._inbox = bytearray()
        self._outbox = bytearray(_PREFACE)
        self._flushing = self._watching_writes = self.closed = False
        self._calls: dict[int, _Call] = {}
        self._stalled: dict[int, _Call] = {}  # those that wait for room to send
        self._last_stream = -1
        self._window = self._stream_window = _DEFAULT_WINDOW
        self._unacknowledged = 0
        # Without a header table, each block of headers stands alone, so only those of a failure need decoding.
        self._put(_SETTINGS, 0, 0, _SETTING.pack(_HEADER_TABLE_SIZE, 0) + _SETTING.pack(_INITIAL_WINDOW, _WIDE_WINDOW))
        self._put(_WINDOW_UPDATE, 0, 0, _WIDE_WINDOW.to_bytes(4))

    @property
    def busy(self) -> bool:
        return any(call.sink is None for call in self._calls.values())

    async def call(self, method: str, message: bytes) -> bytes:
        call = self._start(method, message)
        if self._loop is None:
            self._loop = asyncio.get_running_loop()
            self._loop.add_reader(self._socket, self._receive)
        call.future = self._loop.create_future()
        if not self._flushing:  # the calls that start in one turn of the loop share a write
            self._flushing = True
            self._loop.call_soon(self._flush)
        await call.future
        return call.reply()

    def call_blocking(self, method: str, message: bytes, timeout: float | None = None) -> bytes:
        call, stream = self._start(method, message), self._last_stream
        deadline = timeout and monotonic() + timeout
        self._flush()
        while stream in self._calls:
            with selectors.PollSelector() as selector:
                selector.register(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE * bool(self._outbox))
                if not selector.select(deadline and deadline - monotonic()):
                    raise TimeoutError
            self._receive()
        return call.reply()

    def listen(self, method: str, sink: Callable[[bytes], None]) -> None:
        """For a call that replies with a stream of messages."""
        self._start(method, b"").sink = sink

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        if self._loop:
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
        self._socket.close()
        for stream in list(self._calls):
            self._finish(stream, ended=False)

    def _start(self, method: str, message: bytes) -> _Call:
        if self.closed:
            raise Disconnected
        stream = self._last_stream = self._last_stream + 2
        call = self._calls[stream] = _Call(message, self._stream_window)
        self._put(_HEADERS, _END_HEADERS, stream, _request_headers(method))
        self._send(stream, call)
        return call

    def _send(self, stream: int, call: _Call) -> None:
        while call.unsent:
            size = min(len(call.unsent), call.window, self._window, _LONGEST_FRAME)
            if size <= 0:
                self._stalled[stream] = call
                return
            part, call.unsent = call.unsent[:size], call.unsent[size:]
            call.window -= size
            self._window -= size
            self._put(_DATA, 0 if call.unsent else _END_STREAM, stream, part)
        self._stalled.pop(stream, None)

    def _put(self, kind: int, flags: int, stream: int, payload: bytes | bytearray | memoryview = b"") -> None:
        self._outbox += _FRAME.pack(len(payload) << 8 | kind, flags, stream)
        self._outbox += payload

    def _flush(self) -> None:
        self._flushing = False
        if self.closed:
            return
        try:
            if self._outbox:
                del self._outbox[: self._socket.send(self._outbox)]
        except BlockingIOError:
            pass
        except OSError:
            self._outbox.clear()  # replies may still be waiting to be read; the end of them closes the channel
        if self._loop and self._watching_writes != bool(self._outbox):
            self._watching_writes = bool(self._outbox)
            if self._outbox:
                self._loop.add_writer(self._socket, self._flush)
            else:
                self._loop.remove_writer(self._socket)

    def _receive(self) -> None:
        try:
            data = self._socket.recv(1 << 16)
        except BlockingIOError:
            return self._flush()
        except OSError:
            data = b""
        if not data:
            return self.close()
        inbox, start = self._inbox, 0
        inbox += data
        while len(inbox) - start >= _FRAME.size:
            head, flags, stream = _FRAME.unpack_from(inbox, start)
            end = start + _FRAME.size + (head >> 8)
            if end > len(inbox):
                break
            self._handle(head & 0xFF, flags, stream, inbox[start + _FRAME.size : end])
            start = end
        del inbox[:start]
        return self._flush()

    def _handle(self, kind: int, flags: int, stream: int, payload: bytearray) -> None:
        call = self._calls.get(stream)
        if kind == _DATA:
            self._acknowledge(len(payload))
            if call:
                call.received += payload
                while call.sink and (message := call.take()) is not None:
                    call.sink(message)
                    self._put(_WINDOW_UPDATE, 0, stream, (_MESSAGE.size + len(message)).to_bytes(4))
        elif call and kind in (_HEADERS, _CONTINUATION):
            call.ended |= bool(flags & _END_STREAM)
            if call.ended:
                call.headers += payload
                if flags & _END_HEADERS:
                    self._finish(stream)
        elif call and kind == _RESET:
            self._finish(stream)
        elif kind == _WINDOW_UPDATE:
            if call:
                call.window += int.from_bytes(payload)
            elif not stream:
                self._window += int.from_bytes(payload)
            self._resume()
        elif kind == _PING and not flags & _ACKNOWLEDGE:
            self._put(_PING, _ACKNOWLEDGE, 0, payload)
        elif kind == _SETTINGS and not flags & _ACKNOWLEDGE:
            window = dict(_SETTING.iter_unpack(payload)).get(_INITIAL_WINDOW, self._stream_window)
            for each in self._calls.values():
                each.window += window - self._stream_window
            self._stream_window = window
            self._put(_SETTINGS, _ACKNOWLEDGE, 0)
            self._resume()

    def _acknowledge(self, size: int) -> None:
        self._unacknowledged += size
        if self._unacknowledged > _WIDE_WINDOW // 2:
            self._put(_WINDOW_UPDATE, 0, 0, self._unacknowledged.to_bytes(4))
            self._unacknowledged = 0

    def _resume(self) -> None:
        for stream, call in list(self._stalled.items()):
            self._send(stream, call)

    def _finish(self, stream: int, ended: bool = True) -> None:
        call = self._calls.pop(stream)
        self._stalled.pop(stream, None)
        call.ended = ended
        if call.future and not call.future.done():
            call.future.set_result(None)
