"""One running plugin."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from google.protobuf.message import DecodeError

from berm.diagnostics import BermError, failure
from berm.providers.plugin.channel import Channel, Disconnected, Refused
from berm.providers.plugin.messages import APPLY, MESSAGES, STOP, Method
from berm.providers.plugin.output import Output

START_TIMEOUT = 60.0
_EXIT_TIMEOUT = 2.0
_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}
# A socket's path holds about 100 bytes, of which our folder and the plugin's file name take up to 35.
_LONGEST_TEMPORARY_FOLDER = 65
# Its input ends when berm does, however that happens.
_WATCHDOG = 'read -r plugin; read -r never; [ -z "$plugin" ] || kill -s KILL -- "-$plugin"; rm -rf -- "$1"'


class Process:
    """It has its own session, which the terminal's signals miss, and a folder that only this user can enter."""

    def __init__(self, name: str, executable: Path, directory: Path, environment: Mapping[str, str]) -> None:
        self._name = name
        self._output = Output(name)
        self._cleanup = ExitStack()
        self._crashed = False
        try:
            folder = self._start(executable, directory, environment)
            self.protocol, address = self._handshake(folder)
            self._channel = Channel(address)
        except BaseException as problem:
            self._cleanup.close()
            if isinstance(problem, OSError):
                raise self._unusable(f"{problem.filename or executable}: {problem.strerror}.") from None
            raise
        assert self._child.stdout
        stdout = os.fdopen(os.dup(self._child.stdout.fileno()), "rb")
        Thread(target=self._output.drain, args=(stdout,), daemon=True).start()
        # What a Go plugin prints after the handshake comes this way, and blocks the plugin unless it is taken.
        self._channel.listen("/plugin.GRPCStdio/StreamStdio", self._printed)

    def _start(self, executable: Path, directory: Path, environment: Mapping[str, str]) -> str:
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
        folder = tempfile.mkdtemp(prefix="berm-", dir=None if short else "/tmp")
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "berm-watchdog", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        self._cleanup.enter_context(watchdog)
        self._cleanup.callback(watchdog.kill)
        tuning = {} if environment.get("TF_LOG") else {"TF_LOG_SDK": "off"}
        inherited = {name: value for name, value in environment.items() if name != "PLUGIN_CLIENT_CERT"}
        # Old plugins put their socket in TMPDIR, whatever they are told.
        private = {"PLUGIN_UNIX_SOCKET_DIR": folder, "TMPDIR": folder}
        self._child = subprocess.Popen(
            [executable],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=directory,
            env=tuning | inherited | _HANDSHAKE | private,
            start_new_session=True,
        )
        assert watchdog.stdin and self._child.stdout
        self._cleanup.callback(self._kill)
        watchdog.stdin.write(b"%d\n" % self._child.pid)
        self._cleanup.enter_context(self._child.stdout)
        self._reader = Thread(target=self._output.drain, args=(self._child.stderr,), daemon=True)
        self._reader.start()
        return folder

    def _handshake(self, folder: str) -> tuple[int, str]:
        assert self._child.stdout
        said = b""
        with selectors.PollSelector() as selector:
            selector.register(self._child.stdout, selectors.EVENT_READ)
            while b"\n" not in said and len(said) < 1 << 16:
                if not selector.select(START_TIMEOUT):
                    raise self._unusable(f"It did not answer within {START_TIMEOUT:.0f} seconds.")
                if not (more := os.read(self._child.stdout.fileno(), 4096)):
                    self._output.add(said)
                    raise self._unusable(f"It {self._fate()} before it answered.")
                said += more
        line = os.fsdecode(said.partition(b"\n")[0]).strip()
        match line.split("|"):
            case ["1", "5" | "6" as protocol, "unix", address, "grpc", *rest] if not any(rest[:1]):
                if Path(folder).resolve() in Path(address).resolve().parents:
                    return int(protocol), str(Path(address).resolve(strict=True))
                raise self._unusable(f"It listens at {address}, outside the private folder that it was given.")
            case ["1", "5" | "6", _, _, "grpc", *_]:
                raise self._unusable("It listens on TCP or with TLS, and berm speaks only over a private Unix socket.")
            case ["1", protocol, _, _, *_]:
                raise self._unusable(f"It speaks protocol {protocol}, and berm 5 and 6. Select another version of it.")
        raise self._unusable(f"It is not a provider plugin: its first line was {line[:200]!r}.")

    @property
    def busy(self) -> bool:
        return self._channel.busy

    def _printed(self, message: bytes) -> None:
        for line in MESSAGES["Output"].FromString(message).data.splitlines():
            self._output.add(line)

    async def call(self, method: Method, **fields: Any) -> Any:
        try:
            request = MESSAGES[method.request](**fields).SerializeToString()
            return MESSAGES[method.reply].FromString(await self._channel.call(method.path(self.protocol), request))
        except (Disconnected, Refused, DecodeError) as problem:
            raise self._explain(method, problem) from None

    def call_blocking(self, method: Method, **fields: Any) -> Any:
        try:
            request = MESSAGES[method.request](**fields).SerializeToString()
            return MESSAGES[method.reply].FromString(self._channel.call_blocking(method.path(self.protocol), request))
        except (Disconnected, Refused, DecodeError) as problem:
            raise self._explain(method, problem) from None

    def _explain(self, method: Method, problem: Exception) -> BermError:
        if not isinstance(problem, Disconnected):
            return failure("Plugin error", f"The provider {self._name} failed to answer {method.name}: {problem}.")
        risk = " Check whether it made this change, of which the state knows nothing." * (method is APPLY)
        if self._crashed:
            return failure("Plugin did not respond", f"The provider {self._name} has crashed.{risk}")
        self._crashed = True
        detail = f"The provider {self._name} {self._fate()} during {method.name}.{risk}{self._output.ending()}"
        self._cleanup.close()
        return failure("Plugin crashed", detail)

    def _unusable(self, reason: str) -> BermError:
        return failure("Plugin failed to start", f"{self._name} cannot be used. {reason}{self._output.ending()}")

    def _fate(self) -> str:
        """Waits for a plugin that is on its way out, and for its last words."""
        try:
            code = self._child.wait(_EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            return "hung up"
        self._kill()
        self._reader.join(_EXIT_TIMEOUT)
        return f"exited with status {code}" if code >= 0 else f"was ended by signal {-code}"

    def _kill(self) -> None:
        """With the programs that it started."""
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a group that has exited
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def close(self) -> None:
        with closing(self._channel), self._cleanup:
            if self.busy:  # an interruption has abandoned some calls
                with suppress(Disconnected, Refused):
                    self._channel.call_blocking(STOP.path(self.protocol), b"", _EXIT_TIMEOUT)
            with suppress(Refused, subprocess.TimeoutExpired):
                with suppress(Disconnected):
                    self._channel.call_blocking("/plugin.GRPCController/Shutdown", b"", _EXIT_TIMEOUT)
                self._child.wait(_EXIT_TIMEOUT)
