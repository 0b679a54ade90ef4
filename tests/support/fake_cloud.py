"""A provider whose objects live in a dict, and whose calls fail or stall on demand."""

import asyncio
from collections import Counter
from pathlib import Path

from berm.diagnostics import failure
from berm.provider import Instance, Reply
from berm.providers.builtin import BuiltinProvider, data_resource
from berm.schema import AttributeSchema, BlockSchema
from berm.values import STRING


class FakeCloud:
    def __init__(self):
        self.provider = FakeProvider
        self.objects = {}
        self.calls = Counter()
        self.logins = []
        self.in_flight = self.most_in_flight = 0
        # Called with "read", "create", "created", "update" or "delete", and the object. True makes that step fail.
        self.fails = lambda step, value: False

    def step(self, name, value):
        self.calls[name] += 1
        if self.fails(name, value):
            raise failure("The cloud refused", f"It failed at: {name}.", path=("input",))


class FakeProvider(BuiltinProvider):
    """`fake_thing` has the arguments of `terraform_data`."""

    parallelism = 4

    def __init__(self, cloud):
        super().__init__(Path(), sandbox=False)
        self.cloud = cloud

    async def config_schema(self):
        return BlockSchema({"login": AttributeSchema(STRING, optional=True)})

    async def type_names(self, mode):
        return ["fake_thing"] if mode == "managed" else []

    async def schema(self, mode, type):
        return data_resource.SCHEMA if type in await self.type_names(mode) else None

    async def configure(self, config):
        self.cloud.logins.append(config["login"])
        return []

    async def read(self, type, current):
        self.cloud.step("read", current.value)
        found = self.cloud.objects.get(current.value["id"])
        return Reply(found and Instance(found))

    async def apply(self, request):
        cloud = self.cloud
        cloud.in_flight += 1
        cloud.most_in_flight = max(cloud.most_in_flight, cloud.in_flight)
        try:
            for _ in range(10):  # long enough for all that may start to do so
                await asyncio.sleep(0)
            return await self._change(request)
        finally:
            cloud.in_flight -= 1

    async def _change(self, request):
        cloud = self.cloud
        if request.planned is None:
            cloud.step("delete", request.prior.value)
            del cloud.objects[request.prior.value["id"]]
            return Reply(None)
        value = data_resource.apply(request.planned.value)
        cloud.step("update" if request.prior else "create", value)
        cloud.objects[value["id"]] = value
        if not request.prior:
            await request.record(Instance(value))
            cloud.step("created", value)
        return Reply(Instance(value))
