"""References, which in 0.11 were dotted keys into flat text."""

from berm.hcl import is_identifier
from berm.upgrade.kinds import split_reference, step_into
from berm.upgrade.modules import Address
from berm.upgrade.page import Depth, Page
from berm.upgrade.prototype import argument_name
from berm.upgrade.syntax import Node, Reference
from berm.values import CollectionType, MapType, SetType, Type

_REMOTE_STATE = ("backend", "config", "defaults", "outputs", "workspace", "count")


def reference(page: Page, node: Reference, index: str | None = None) -> str:
    """`index` follows the reference, and picks from a splat's result if there is one."""
    module, parts = page.module, node.parts
    suffix = "" if index is None else f"[{index}]"
    if page.at_destroy and parts[0] not in ("self", "count", "each", "path", "terraform") and not _is_self(page, parts):
        detail = "A provisioner that runs at destroy may now refer only to self, count.index and each.key."
        page.ask(node, "Reference at destroy", detail + " Keep the value in the resource, and read it through self.")
    if parts == ["terraform", "env"]:
        return "terraform.workspace" + suffix
    if parts == ["count", "index"] and page.resource and not module.setting(page.resource, "count"):
        return "0"
    if parts[0] == "self" or _is_self(page, parts):
        rest = parts[1:] if parts[0] == "self" else parts[2:]
        return _steps(page, node, "self", *_typed(page, page.resource or ("",), rest), suffix)
    address, rest = split_reference(parts)
    text = ".".join(module.new_address(address))
    if parts[0] == "module" and rest and (child := module.children.get(parts[1])):
        rest = [child.new_address(("output", rest[0]))[1], *rest[1:]]
    if address not in module.declared or parts[0] in ("var", "local", "module"):
        return _steps(page, node, text, None, rest, suffix)
    counted = module.setting(address, "count") is not None
    if rest == ["count"]:
        return f"length({text})" if counted else "1"
    instance = rest[0] if rest and (rest[0] == "*" or rest[0].isdigit()) else ""
    rest = rest[bool(instance) :]
    if address[:2] == ("data", "terraform_remote_state") and rest and rest[0] not in _REMOTE_STATE:
        rest = ["outputs", *rest]
    type, rest = _typed(page, address, rest)
    if instance != "*":
        text += f"[{instance or 0}]" * bool(counted and (rest or instance))
        return _steps(page, node, text, type, rest, suffix)
    if page.depth < Depth.STYLE:
        return ".".join([text, "*", *rest]) + suffix
    if suffix and counted:
        return _steps(page, node, text + suffix, type, rest, "")
    each = _steps(page, node, "", type, rest, "")
    if each[:1] not in ("", ".", "["):  # wrapped in a call, which a splat cannot do
        return f"[for each in {text}[*] : {_steps(page, node, 'each', type, rest, '')}]{suffix}"
    return f"({text}[*]{each}){suffix}" if suffix else f"{text}[*]{each}"


def _is_self(page: Page, parts: list[str]) -> bool:
    named = tuple(parts[:2]) == page.resource and len(parts) > 2
    return (
        named and page.in_provisioner and page.depth >= Depth.STYLE and is_identifier(parts[2]) and parts[2] != "count"
    )


def _typed(page: Page, address: Address, rest: list[str]) -> tuple[Type | None, list[str]]:
    schema = page.inference.schema(page.module, address)
    renamed = [argument_name(address[0], step, retired_too=page.depth == Depth.MEANING) for step in rest[:1]]
    return schema.type if schema else None, renamed + rest[1:]


def _steps(page: Page, node: Node, text: str, type: Type | None, steps: list[str], suffix: str) -> str:
    for position, step in enumerate(steps):
        if step in ("#", "%"):
            return f"length({text})"
        if isinstance(type, MapType) and not isinstance(type.element, CollectionType) and steps[position + 1 :]:
            return f'{text}["{".".join(steps[position:])}"]{suffix}'  # one key, with dots in it
        if isinstance(type, SetType) and step.isdigit():
            text = in_order(page, node, text)
        if step == "*" or step.isdigit():
            chained = position and (steps[position - 1].isdigit() or "*" in steps[:position])
            text += f"[{step}]" if page.depth >= Depth.STYLE or chained else f".{step}"
        else:
            text += f".{step}" if is_identifier(step) else f'["{step}"]'
        type = step_into(type, step)
    if suffix and isinstance(type, SetType):
        text = in_order(page, node, text)
    return f"({text}){suffix}" if suffix and "[*]" in text and "*" in steps else text + suffix


def in_order(page: Page, node: Node, text: str) -> str:
    detail = "This is a set, which has no positions. It is now sorted first, so another element may be picked."
    page.ask(node, "Position in a set", detail)
    return f"tolist({text})"


def unquoted_address(page: Page, text: str) -> str | None:
    """An element of `depends_on`."""
    address, rest = split_reference(text.split("."))
    if address not in page.module.declared and not all(map(is_identifier, address)):
        return None
    indexed = rest and rest[0].isdigit() and page.module.setting(address, "count")
    return ".".join(page.module.new_address(address)) + (f"[{rest[0]}]" if indexed else "")


def unquoted_path(page: Page, node: Node, text: str) -> str | None:
    """An element of `ignore_changes`."""
    type, steps = _typed(page, page.resource or ("",), [step for step in text.split(".") if step not in "#%*"])
    if not steps or not is_identifier(steps[0]):
        return None
    member = step_into(type, steps[0])
    if isinstance(member, SetType) and steps[1:]:
        page.ask(
            node, "Part of a set ignored", f'Elements of a set have no address, so all of "{steps[0]}" is ignored.'
        )
        return steps[0]
    if isinstance(member, MapType) and steps[1:]:
        return f'{steps[0]}["{".".join(steps[1:])}"]'
    return _steps(page, node, steps[0], None, steps[1:], "")
