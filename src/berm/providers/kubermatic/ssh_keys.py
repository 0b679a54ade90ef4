"""A project's SSH keys."""

from berm.provider.checks import matching
from berm.provider.fields import COMPUTED, LOCAL, REPLACE, REQUIRED, Data, string
from berm.provider.resource import DataSource, only_one
from berm.providers.kubermatic.api import PROJECTS, Api, Route
from berm.providers.kubermatic.base import PROJECT_ID, KkpResource, Op, id_parts, not_empty, project_ids
from berm.providers.kubermatic.review import checked

_public_key = matching(r"(?s)(?!.*PRIVATE KEY).*\S+\s+AAAA\S+.*", 'a public key, such as "ssh-ed25519 AAAA..."')


def _keys(project: str) -> Route:
    return (*PROJECTS, project, "sshkeys")


class SshKey(KkpResource):
    noun = "SSH key"
    id_form = "[{project}:]{key}"
    fields = {
        "project_id": PROJECT_ID,
        "name": string(REQUIRED | REPLACE, check=not_empty),
        "public_key": string(REQUIRED | REPLACE, wire="spec.publicKey", check=_public_key, canonical=str.strip),
    }
    review = (checked(),)

    def identify(self, id: str) -> Data:
        parts = id_parts(id, "PROJECT:KEY", "KEY")
        return {"id": parts["KEY"], "project_id": parts.get("PROJECT")}

    def collection(self, values: Data) -> Route:
        return _keys(values["project_id"])

    async def locate(self, op: Op) -> bool:
        for project in () if op["project_id"] else await project_ids(op.api):
            if await op.api.pick(_keys(project), op["id"]):
                op["project_id"] = project
                break
        return bool(op["project_id"])


class SshKeySearch(DataSource[Api]):
    noun = "SSH key"
    fields = {
        "project_id": string(REQUIRED | LOCAL, check=not_empty),
        "name": string(REQUIRED, check=not_empty),
        "public_key": string(COMPUTED, wire="spec.publicKey"),
    }

    async def read(self, op: Op) -> None:
        keys = await op.api.listed(_keys(op["project_id"]))
        body = only_one([key for key in keys if key.get("name") == op["name"]], self.noun)
        op["id"] = body["id"]
        op.absorb(body)
