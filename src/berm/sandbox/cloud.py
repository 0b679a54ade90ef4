"""Takes a request to its service, in one transaction, after any work that has come due."""

import logging
import time
from urllib.parse import unquote

import msgspec

from . import cinder, glance, keystone, kubermatic, neutron, nova, octavia
from .api import Call, Caller, Context, Options, Reply, Request, Service, Step, segments
from .errors import ApiError, NotServed, Unauthorized
from .keystone.tokens import Signer, caller_of
from .seed import USERS, seed
from .store import Store

SERVICES = {
    "identity": keystone.SERVICE,
    "compute": nova.SERVICE,
    "network": neutron.SERVICE,
    "volume": cinder.SERVICE,
    "image": glance.SERVICE,
    "load-balancer": octavia.SERVICE,
    "api": kubermatic.SERVICE,
}
STEPS = {name: step for service in SERVICES.values() for name, step in service.steps.items()}
NO_SERVICE = Service()

log = logging.getLogger(__name__)


class Cloud:
    def __init__(self, store: Store, options: Options, steps: dict[str, Step]) -> None:
        self.store, self.options, self._steps = store, options, steps
        with store.transaction():
            seed(Context(store, options, Caller(), time.time()))
        self.password = Signer(store).seeded_password()
        self.kubermatic_tokens = {user: kubermatic.token_for(store, user) for user in USERS}

    def handle(self, request: Request) -> Reply:
        prefix, *path = [unquote(part) for part in segments(request.path)] or [""]
        service = SERVICES.get(prefix, NO_SERVICE)
        call = Call(self.store, self.options, Caller(), time.time(), request=request, root=f"{request.origin}/{prefix}")
        headers = {"x-openstack-request-id": call.request_id}
        try:
            self._catch_up(call.now)
            with self.store.transaction():
                reply = self._route(service, call, path, headers)
        except Unauthorized as error:
            headers["WWW-Authenticate"] = f'Keystone uri="{request.origin}/identity/v3"'
            reply = Reply(error.status, service.unauthorized_body(error))
        except ApiError as error:
            reply = Reply(error.status, service.error_body(error))
        except Exception as error:
            log.debug("%s %s failed", request.method, request.path, exc_info=True)
            reply = Reply(500, service.error_body(ApiError(500, f"The berm sandbox failed: {error!r}")))
        reply.headers.update(headers)
        return reply

    def _route(self, service: Service, call: Call, path: list[str], headers: dict[str, str]) -> Reply:
        method = call.request.method
        match = service.match(method, path)
        if service is not NO_SERVICE and not service.has_own_login and not (match and match[0].public):
            call.caller = caller_of(call, call.request.headers.get("x-auth-token", ""))
            if not call.caller.project_id and service is not keystone.SERVICE:
                raise Unauthorized
        if (routed := service.begin(call, path, headers)) != path:
            match = service.match(method, routed)
        if not match:
            raise NotServed(f"{method} {call.request.path}")
        route, parameters = match
        result = route.handler(call, *parameters)
        return result if isinstance(result, Reply) else Reply(200, result)

    def _catch_up(self, now: float) -> None:
        """Nobody can see a change before asking, so delayed steps need no timer."""
        with self.store.transaction():
            while taken := self.store.take_step(now):
                due, step = taken
                context = Context(self.store, self.options, msgspec.convert(step["caller"], Caller), due)
                try:
                    with self.store.transaction():
                        self._steps[step["name"]](context, **step["arguments"])
                except Exception:  # left in the queue, it would fail every later request
                    log.exception("The sandbox could not finish %s", step["name"])
