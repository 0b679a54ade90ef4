"""A protocol 6 plugin with every optional part, for berm and OpenTofu alike. It notes each call in $TOY_LOG."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import msgpack
from grpclib.const import Cardinality, Handler
from grpclib.server import Server

from berm.providers.plugin import messages
from berm.providers.plugin.messages import MESSAGES

UNKNOWN = msgpack.ExtType(0, b"\0")
NEW_ID = msgpack.ExtType(12, msgpack.packb({1: False, 2: "toy-"}))
SINGLE, LIST, SET, MAP = 1, 2, 3, 4


def encoded(kind, **fields):
    return MESSAGES[kind](**fields).SerializeToString()


def attribute(name, type="string", **flags):
    shape = {} if "nested" in flags else {"type": json.dumps(type).encode()}
    optional = not (flags.get("required") or flags.get("computed"))
    return encoded("Attribute6", name=name, **shape, **{"optional": optional, **flags})


def schema(*attributes, blocks=(), version=0):
    return encoded("Schema", version=version, block={"attributes": attributes, "blocks": blocks})


def entries(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


MEMBERS = [attribute("port", "number", required=True), attribute("key", sensitive=True)]
NESTED = {"one": SINGLE, "listed": LIST, "bag": SET, "keyed": MAP}
PLAIN = ["id", "name", "behave", "anything", "secret", "digest", "module", *NESTED]
THING = schema(
    attribute("id", computed=True),
    attribute("name", required=True),
    attribute("behave"),
    attribute("anything", "dynamic"),
    attribute("secret", write_only=True),
    attribute("digest", computed=True),
    attribute("module", computed=True),
    *(
        attribute(name, nested={"attributes": MEMBERS[:1] if nesting == SET else MEMBERS, "nesting": nesting})
        for name, nesting in NESTED.items()
    ),
    blocks=[{"name": "part", "nesting": MAP, "block": {"attributes": MEMBERS}}],
    version=1,
)
TEXT = {"type": b'"string"'}


def load(value):
    return msgpack.unpackb(value.packed) if value.packed else None


def dump(data):
    return {"packed": msgpack.packb(data)}


def thing(**values):
    return dict.fromkeys(PLAIN) | {"part": {}} | values


def said(severity, summary, name=None):
    path = {"steps": [{"name": name}]} if name else None
    return [{"severity": {"error": 1, "warning": 2}[severity], "summary": summary, "path": path}]


def note(*words):
    with open(os.environ["TOY_LOG"], "a") as log:
        print(*words, file=log)


async def until(name):
    while not Path(name).exists():
        await asyncio.sleep(0.01)


class Toy:
    async def GetProviderSchema(self, request):
        needs_label = "TOY_LABEL" not in os.environ and "TOY_STRICT" in os.environ
        return {
            "provider": schema(attribute("label", required=needs_label)),
            "meta": schema(attribute("module")),
            "managed": entries(toy_thing=THING, toy_old=schema(attribute("title"))),
            "data": entries(toy_echo=schema(attribute("text"), attribute("label", computed=True))),
            "ephemeral": entries(
                toy_token=schema(attribute("name"), attribute("renew", "bool"), attribute("value", computed=True))
            ),
            "functions": entries(
                join=encoded(
                    "Function", parameters=[{"name": "glue", **TEXT}], variadic={"name": "parts", **TEXT}, returns=TEXT
                )
            ),
            "abilities": {"plan_destroy": True, "schema_optional": True, "move": True},
        }

    async def ValidateResourceConfig(self, request):
        name = load(request.config).get("name")
        note("validated", name)
        return {"diagnostics": said("error", "Bad name", "name") if name == "bad" else []}

    async def ConfigureProvider(self, request):
        self.label = load(request.config)["label"]
        note("configured", self.label)

    async def UpgradeResourceState(self, request):
        flat = {entry.key: entry.value.decode() for entry in request.stored.flat}
        stored = flat or json.loads(request.stored.json)
        if request.type == "toy_thing" and request.version == 0:
            stored = thing(id=stored["id"], name=stored["title"])
        if anything := stored.get("anything"):
            stored["anything"] = [json.dumps(anything["type"]).encode(), anything["value"]]
        return {"value": dump(stored)}

    async def MoveResourceState(self, request):
        if request.old_type != "toy_old":
            return {"diagnostics": said("error", "Cannot convert")}
        return {
            "value": dump(thing(id="toy-moved", name=json.loads(request.stored.json)["title"])),
            "private": b"moved",
        }

    async def ImportResourceState(self, request):
        found = thing(id=request.id, name=request.id.removeprefix("toy-"))
        return {"objects": [{"type": request.type, "value": dump(found), "private": b"imported"}]}

    async def ReadResource(self, request):
        gone = load(request.value).get("behave") == "vanish"
        return {"value": dump(None) if gone else request.value, "private": request.private}

    async def ReadDataSource(self, request):
        config = load(request.config)
        if config["text"] == "hang":
            note("hanging")
            await until("go")
        return {"value": dump(config | {"label": self.label})}

    async def PlanResourceChange(self, request):
        prior, planned = load(request.prior), load(request.value)
        if planned is None:
            severity = {"protect": "error", "lament": "warning"}.get(prior.get("behave"))
            diagnostics = said(severity, "Precious thing") if severity else []
            return {"value": dump(None), "private": request.private + b" doomed", "diagnostics": diagnostics}
        if request.type == "toy_thing":
            planned["secret"] = None
            if prior is None:
                planned |= {"id": NEW_ID, "digest": UNKNOWN, "module": (load(request.meta) or {}).get("module")}
        return {
            "value": dump(planned),
            "replace": [{"steps": [{"name": "name"}]}] * ("name" in planned),
            "private": request.private,
        }

    async def ApplyResourceChange(self, request):
        planned = load(request.value)
        if planned is None:
            note("deleted", request.private.decode())
        if planned is None or request.type == "toy_old":
            return {"value": request.value}
        if planned["id"] == NEW_ID:
            secret = load(request.config)["secret"]
            planned |= {
                "id": f"toy-{planned['name']}",
                "digest": secret and hashlib.sha256(secret.encode()).hexdigest(),
            }
        reply = {"value": dump(planned), "private": request.private + b"+"}
        match planned["behave"]:
            case "crash":
                sys.stderr.write("[DEBUG] password=hunter2\npanic: the toy broke\n" + "stack line\n" * 5000)
                sys.stderr.flush()
                os._exit(2)
            case "fail":
                reply["diagnostics"] = said("error", "Half made")
            case "garble":
                reply["value"] = dump(planned | {"name": 5})
            case "hang":
                note("hanging", subprocess.Popen(["sleep", "600"]).pid)
                await until("go")
            case "await renewal":
                await until("renewed")
        return reply

    async def OpenEphemeralResource(self, request):
        config = load(request.config)
        note("opened", config["name"])
        renew_at = {"seconds": int(time.time())} if config["renew"] else None
        value = dump(config | {"value": f"token for {config['name']}"})
        return {"value": value, "private": config["name"].encode(), "renew_at": renew_at}

    async def RenewEphemeralResource(self, request):
        Path("renewed").touch()
        return {"private": request.private + b" renewed"}

    async def CloseEphemeralResource(self, request):
        note("closed", request.private.decode())

    async def CallFunction(self, request):
        glue, *parts = map(load, request.arguments)
        if "bad" in parts:
            return {"error": {"text": "cannot join bad", "argument": 1 + parts.index("bad")}}
        return {"value": dump(glue.join(parts))}

    def _handler(self, method):
        async def handle(stream):
            request = await stream.recv_message()
            note(method.name)
            fields = await getattr(self, method.name)(request) if hasattr(self, method.name) else None
            await stream.send_message(MESSAGES[method.reply](**fields or {}))

        return Handler(handle, Cardinality.UNARY_UNARY, MESSAGES[method.request], MESSAGES[method.reply])

    def __mapping__(self):
        async def shut_down(stream):
            os._exit(0)

        methods = [*messages.VALIDATE.values(), *(m for m in vars(messages).values() if isinstance(m, messages.Method))]
        empty = MESSAGES["Empty"]
        return {method.path(6): self._handler(method) for method in methods} | {
            "/plugin.GRPCController/Shutdown": Handler(shut_down, Cardinality.UNARY_UNARY, empty, empty)
        }


async def serve():
    path = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"toy{os.getpid()}")
    await Server([Toy()]).start(path=path)
    note("started", os.getpid(), path)
    print(f"1|6|unix|{path}|grpc|", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
