"""A plugin's functions, which convert arguments and carry marks as the built-in ones do."""

from typing import Any

from berm.functions.declare import NULLABLE, NULLS, UNKNOWNS, UNTYPED, WHOLLY_KNOWN, Builtin, QuotingError, Takes
from berm.providers.plugin.messages import CALL_FUNCTION, MESSAGES
from berm.providers.plugin.program import Program
from berm.providers.plugin.replies import from_message, to_message
from berm.providers.plugin.schemas import read_type
from berm.values import Value, without_optional


def declare_function(program: Program, name: str, encoded: bytes) -> Builtin:
    signature = MESSAGES["Function"].FromString(encoded)
    variadic = [signature.variadic] if signature.HasField("variadic") else []
    takes = tuple(map(_takes, [*signature.parameters, *variadic]))
    returns = read_type(signature.returns.type)

    def call(*arguments: Value) -> Value:
        sent = [
            to_message(argument, without_optional(takes[min(position, len(takes) - 1)].type))
            for position, argument in enumerate(arguments)
        ]
        reply = program.any_process().call_blocking(CALL_FUNCTION, name=name, arguments=sent)
        if reply.HasField("error"):
            blamed = reply.error.HasField("argument") and 0 <= reply.error.argument < len(arguments)
            raise QuotingError("{}", reply.error.text.rstrip(". \n"), argument=reply.error.argument if blamed else None)
        return from_message(reply.value, returns)

    names = tuple(parameter.name for parameter in signature.parameters)
    return Builtin(call, returns, NULLABLE, takes, names, (variadic[0].name or "arguments") if variadic else None)


def _takes(parameter: Any) -> Takes:
    unknowns = UNKNOWNS if parameter.allow_unknown else WHOLLY_KNOWN
    return Takes(read_type(parameter.type), UNTYPED | unknowns | NULLS * parameter.allow_null)
