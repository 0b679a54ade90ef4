"""Modules from git repositories. No part of a source is ever read as an option or a command."""

import base64
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from berm.config.module_addresses import take_parameters
from berm.diagnostics import failure
from berm.install.placing import Scratch
from berm.install.programs import run_program

# In a git hook these name the user's own repository, which the commands below would then change.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


async def clone(address: str, scratch: Scratch, environment: Mapping[str, str]) -> Path:
    url, given = take_parameters(address, "ref", "depth", "sshkey")
    ref, depth = given.get("ref", ""), given.get("depth", "0")
    if not re.match(r"[A-Za-z][\w+.-]*://(?![^/]*(?:(?<=[/@\[])-|(?<=[/@\[])%2[dD]))", url):
        raise failure("Invalid git address", "It must be a URL, whose user and host do not start with a dash.")
    if ref and not re.fullmatch(r"(?![-+])[^\s:*\x00]+", ref):
        raise failure("Invalid git ref", f"{ref!r} cannot be the name of a branch, a tag or a commit.")
    if not re.fullmatch(r"[0-9]{1,9}", depth):
        raise failure("Invalid git depth", f"{depth!r} is not a whole number.")
    variables = {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}
    if "sshkey" in given:
        key = shlex.quote(str(_save_key(given["sshkey"], scratch.new_path())))
        variables["GIT_SSH_COMMAND"] = f"{variables.get('GIT_SSH_COMMAND') or 'ssh'} -i {key}"
    folder = scratch.new_path()
    folder.mkdir()

    async def git(command: str, *words: str) -> None:
        options = ("-C", str(folder), "-c", "protocol.ext.allow=never")
        await run_program(["git", *options, command, "--quiet", *words], variables, f"git {command}")

    shallow = [f"--depth={depth}"] * bool(int(depth))
    if shallow and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref):  # clone can name no commit, but fetch can
        await git("clone", "--no-checkout", "--origin=origin", *shallow, "--", url, ".")
        await git("fetch", *shallow, "--", "origin", ref)
        await git("checkout", ref, "--")
    elif shallow or not ref:
        await git("clone", *shallow, *[f"--branch={ref}"] * bool(ref), "--", url, ".")
    else:
        await git("clone", "--no-checkout", "--", url, ".")
        await git("checkout", ref, "--")
    if (folder / ".gitmodules").exists():
        await git("submodule", "update", "--init", "--recursive", *shallow)
    return folder


def _save_key(encoded: str, path: Path) -> Path:
    path.touch(0o600)
    try:
        path.write_bytes(base64.b64decode(encoded.replace(" ", "+")))
    except ValueError:
        raise failure("Invalid SSH key", '"sshkey" must be a private key in base64.') from None
    return path
