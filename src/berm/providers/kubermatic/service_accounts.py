"""Service accounts and their tokens."""

from berm.provider.checks import matching, one_of
from berm.provider.fields import COMPUTED, LOCAL, REPLACE, REQUIRED, SENSITIVE, Data, string
from berm.provider.rules import loses
from berm.providers.kubermatic.api import PROJECTS, Route
from berm.providers.kubermatic.base import (
    PROJECT_ID,
    TIMESTAMPS,
    KkpResource,
    Op,
    id_parts,
    not_empty,
    own_id,
    timestamp,
)
from berm.providers.kubermatic.review import checked

_GROUPS = ("editors", "viewers", "projectmanagers")


def _role(group: str) -> str:
    """KKP appends the project's ID."""
    return group.partition("-")[0]


class ServiceAccount(KkpResource):
    noun = "service account"
    id_form = "{project}:{account}"
    fields = {
        "project_id": PROJECT_ID,
        "name": string(REQUIRED, check=not_empty),
        "group": string(REQUIRED, check=one_of(*_GROUPS), canonical=_role, encode=_role, decode=_role),
    }
    review = (checked(),)

    def identify(self, id: str) -> Data:
        return {"id": id, "project_id": id_parts(id, "PROJECT:ACCOUNT")["PROJECT"]}

    def upgrade(self, values: Data) -> None:
        """The Go provider's import left it out."""
        values["project_id"] = values["project_id"] or values["id"].partition(":")[0]

    def collection(self, values: Data) -> Route:
        return (*PROJECTS, values["project_id"], "serviceaccounts")

    def take(self, op: Op, body: Data) -> None:
        op["id"] = f"{op['project_id']}:{body['id']}"

    async def update(self, op: Op) -> None:
        await op.api.call("PUT", self.route(op), {"id": own_id(op["id"]), **op.create_body()})


class Token(KkpResource):
    noun = "service account token"
    id_form = "{project}:{account}:{token}"
    fields = {
        "service_account_id": string(
            REQUIRED | REPLACE | LOCAL, check=matching("[^:]+:[^:]+", 'a service account\'s "id": PROJECT:ACCOUNT')
        ),
        "name": string(REQUIRED, check=not_empty),
        "token": string(COMPUTED | SENSITIVE | LOCAL),  # only the reply to a create shows it
        "expiry": timestamp("expiry"),
        "creation_timestamp": TIMESTAMPS["creation_timestamp"],
    }
    review = (checked(), loses("The token stops working"))

    def identify(self, id: str) -> Data:
        id_parts(id, "PROJECT:ACCOUNT:TOKEN")
        return {"id": id, "service_account_id": id.rpartition(":")[0]}

    def upgrade(self, values: Data) -> None:
        values["service_account_id"] = values["service_account_id"] or values["id"].rpartition(":")[0]

    def project(self, values: Data) -> str:
        return str(values["service_account_id"].partition(":")[0])

    def collection(self, values: Data) -> Route:
        return (*PROJECTS, self.project(values), "serviceaccounts", own_id(values["service_account_id"]), "tokens")

    def take(self, op: Op, body: Data) -> None:
        op["id"], op["token"] = f"{op['service_account_id']}:{body['id']}", body.get("token")

    def needs_reply(self, op: Op) -> bool:
        return True

    async def update(self, op: Op) -> None:
        """A PUT would issue a new secret."""
        await op.api.call("PATCH", self.route(op), op.update_body())
