"""Masks what looks like a secret in a script or a configuration file that nobody has marked. In doubt, it masks."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

HIDDEN = "(hidden)"
SECRET_NAME = re.compile(
    r"pass(?!ive|through)|pwd|psk|psw|pw(?![a-z])|secret|token|credential"
    r"|(private|api|access|auth|licen[cs]e|encryption)[-_ ]?key",
    re.IGNORECASE,
)

# Scripts also have terser names, and commands that take a secret with no name at all.
_SECRET_WORD = re.compile(
    SECRET_NAME.pattern + r"|key(?![a-z])|(?<![a-z])(pat|pin|sig|salt|(master)?auth|creds?)(?![a-z])|signature|cookie"
    r"|authorization|bearer|identified|webhook|community|add_user|(?<![a-z])login|id_(rsa|dsa|ecdsa|ed25519)"
    r"|(?<![a-z])(cryptsetup|encrypt|kinit|unseal)(?![a-z])|netrc|securestring|_private\b",
    re.IGNORECASE,
)
# Commands with a secret in no fixed place.
_SECRET_COMMAND = re.compile(
    r"(?i:\bnet(\.exe)? +user\b)|\bbase64 +(-d|--decode)|\b(sudo +-S|realm +join|sqlplus|mc +(alias|config))\b"
)
_SECRET_FLAGS = [
    (re.compile(command), re.compile(rf"(?<![^\s,])[\"']?(?:{flags})"))
    for command, flags in {
        r"\b(mysql|maria|mongo|useradd|usermod)": "-p",
        r"\b(curl|wget)\b": "-[a-zA-Z]*[uU]|--(proxy-)?user",
        r"\bredis-cli\b": "-a",
        r"\b(ldap|ipa-)": "-w",
        r"\b(ipmitool|sqlcmd|mosquitto_[ps]ub)\b": "-P",
        r"\b(smbclient|net ads)\b": "-U",
        r"\b(pro|ua) attach\b": "attach",
    }.items()
]
_WORD = re.compile(r"[\w.-]+")
_NAME = re.compile(r"[A-Z_]+|/[\w./-]+")  # of a variable or a file
_ASSIGNS = re.compile(r"""\\?["']?\]?[ \t]*(=>|:=|[:=])[ \t]*""")
_SWITCH = re.compile(r"""["']?(true|false|yes|no|null)["']?,?""", re.IGNORECASE)
_MEMBER = re.compile(r"""([ \t-]*)["']?([\w.-]+)["']?:(?:[ \t]+|$)""")
_HEREDOC = re.compile(r"""<<[-~]?[ \t]*\\?["']?(\w+)""")
_CLOSINGS = {"(": ")", "[": "]", "{": "}"}
_ELEMENT = re.compile(r"\s*<([\w:-]+)>\s*")
_SECTION = re.compile(r"\s*\[[\w.-]+\]\s*")
_KEY_BLOCK = re.compile(r"-----BEGIN (?![A-Z ]{0,20}PUBLIC)[\w ]{0,40}KEY|PuTTY-User-Key-File", re.IGNORECASE)
# The login in a URL, a file inside a URL, the hash of a password, one in a Go DSN, and kubeadm's token.
_EMBEDDED = re.compile(
    r"(?<=://)[^/\s]+(?=@)|(?<=://)[^/\s:]*:\S{1,200}(?=@)|(?<=\bdata:)[\w/;=+.-]{0,80},\S+"
    r"|(?<=\$[1256y]\$)\S+|(?<=\$2[aby]\$)\S+"
    r"|(?<=\w:)[^\s/]{1,200}(?=@(tcp|unix)\()|\b[a-z0-9]{6}\.[a-z0-9]{16}\b"
)
_RUN = re.compile(r"(ssh-\w+ |nistp\d+ )?[\w+/=-]{16,}", re.ASCII)
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/]+=*")
# A mapping may name a secret in one member, and hold it in another.
_NAMING, _HOLDING = ("path", "name", "key", "dest"), ("content", "contents", "value")


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def masked_members(value: dict[str, Any] | list[Any]) -> Iterator[tuple[str | None, str, Any, bool]]:
    """For each part of a JSON value: its key, the step of a path that shows it, itself, and whether it is a secret."""
    if isinstance(value, list):  # it may be the words of a command
        secret = all(isinstance(item, str) for item in value) and _secret_start(" ".join(value)) is not None
        yield from ((None, f"[{index}]", item, secret) for index, item in enumerate(value))
        return
    names = [value.get(key) for key in _NAMING]
    named = any(isinstance(name, (dict, list)) or _SECRET_WORD.search(str(name)) for name in names)
    for key, item in sorted(value.items()):
        shown = _inline(key)
        step = f".{shown}" if shown.isidentifier() else f"[{json.dumps(shown)}]"
        yield key, step, item, bool(_SECRET_WORD.search(key)) or (named and key in _HOLDING)


def masked_lines(lines: list[str], *, is_value: bool = False) -> list[str]:
    """Each line as it may be shown. A string in JSON `is_value`, and may be no more than the name of a secret."""
    if is_value and len(lines) == 1 and _NAME.fullmatch(lines[0]):
        return [_inline(lines[0])]
    holders = dict(_named_elsewhere(lines))
    starts = list(_secret_starts(lines))
    shown: list[str] = []
    while (index := len(shown)) < len(lines):
        line, end = lines[index], index + 1
        start = holders.get(index) or starts[index]
        if block := _KEY_BLOCK.search(line):
            start = min(block.start(), block.start() if start is None else start)
            end = _through(lines, index, "-----END")
        if start is not None:
            end = max(end, _end_of_value(lines, index, start))
        elif _BASE64_LINE.fullmatch(line.strip()) and _is_random(line):
            start = _indent(line)
            while end < len(lines) and _BASE64_LINE.fullmatch(lines[end].strip()):
                end += 1
        shown.append(_hidden_from(line, len(line) if start is None else start))
        shown += [_hidden_from(rest, _indent(rest)) for rest in lines[index + 1 : end]]
    return shown


def _hidden_from(line: str, start: int) -> str:
    return _inline(line[:start]) + (HIDDEN if line[start:].strip() else "")


def _inline(line: str) -> str:
    line = _EMBEDDED.sub(HIDDEN, line)
    return _RUN.sub(lambda run: HIDDEN if not run[1] and _is_random(run[0]) else run[0], line)


def _is_random(run: str) -> bool:
    """As keys and Base64 are, and words, paths and UUIDs are not."""
    parts = re.findall(r"[A-Za-z0-9]{16,}", run)
    return any(re.search(r"\d", part) or sum(map(str.isupper, part)) * 4 > len(part) for part in parts)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _margin(line: str) -> int:
    """The dash of a list's item counts as indentation."""
    found = re.match(r"\s*(- +)*", line)
    return found.end() if found else 0


@lru_cache(maxsize=4096)  # the texts of many servers differ in only a few lines
def _secret_start(line: str) -> int | None:
    """Where to start masking. That is the whole line, unless its first secret word is plainly the name of a value."""
    starts = [found.end() for command, flag in _SECRET_FLAGS if command.search(line) and (found := flag.search(line))]
    if _SECRET_COMMAND.search(line):
        starts.append(_margin(line))
    if (binary := line.find("!!binary")) >= 0:
        starts.append(binary)
    for word in _WORD.finditer(line) if _SECRET_WORD.search(line) else ():
        if not _SECRET_WORD.search(word[0]):
            continue
        assigns = _ASSIGNS.match(line, word.end())
        rest = assigns.end() if assigns else word.end()
        if _SWITCH.fullmatch(line[rest:].strip()):
            break
        member = _MEMBER.match(line)
        if member and member[2] in _NAMING and len(line[member.end() :].split()) == 1 and not assigns:
            break
        is_flag = word[0].startswith("--") and not word[0].endswith("stdin") and "|" not in line[: word.start()]
        starts.append(rest if assigns else min(rest + 1, len(line)) if is_flag else _margin(line))
        break
    return min(starts, default=None)


def _goes_on(line: str) -> bool:
    """A bar after a key, a dash or a tag starts a text in YAML."""
    words = line.split()
    piped = len(words) > 2 and words[-1] == "|" and not (words[-2].endswith((":", "-")) or words[-2].startswith("!"))
    return piped or line.rstrip().endswith("\\")


def _secret_starts(lines: list[str]) -> Iterator[int | None]:
    """A command that backslashes or pipes spread over several lines is judged as one."""
    command: list[str] = []
    for index, line in enumerate(lines, 1):
        command.append(line)
        if index < len(lines) and _goes_on(line):
            continue
        start = _secret_start(" ".join(command))
        for part in command:
            yield start if start is not None and 0 <= start <= len(part) else None
            start = None if start is None else start - len(part) - 1
        command = []


def _through(lines: list[str], start: int, ending: str) -> int:
    return next((index + 1 for index in range(start, len(lines)) if ending in lines[index]), len(lines))


def _end_of_value(lines: list[str], index: int, start: int) -> int:
    """A value goes on after a backslash, in a here-document, within quotes, and in what is indented under it."""
    first, end = lines[index], index + 1
    if first.lstrip().startswith("#"):
        return end
    while end < len(lines) and _goes_on(lines[end - 1]):
        end += 1
    statement = "\n".join(lines[index:end])
    if heredoc := _HEREDOC.search(statement):
        return next((at + 1 for at in range(end, len(lines)) if lines[at].strip() == heredoc[1]), len(lines))
    if quote := _open_quote(statement):
        end = _through(lines, end, quote)
    elif closing := _CLOSINGS.get(statement.rstrip()[-1:]):
        end = _through(lines, end, closing)
    elif element := _ELEMENT.fullmatch(statement):
        end = _through(lines, end, f"</{element[1]}")
    elif _SECTION.fullmatch(statement):
        end = next((at for at in range(end, len(lines)) if _SECTION.fullmatch(lines[at])), len(lines))
    # YAML lets a key's list stand at the key's own depth, and a command may be a list of its words.
    listing = not first[start:].strip() or bool(re.fullmatch(r"""\s*- ["']?\S+""", first) and not _MEMBER.match(first))
    depth = _margin(first) if _MEMBER.match(first) else _indent(first)
    for at in range(end, len(lines)):
        line = lines[at]
        if line.strip():
            if not (_indent(line) > depth or (listing and _indent(line) == depth and line.lstrip().startswith("- "))):
                break
            end = at + 1
    return end


def _open_quote(statement: str) -> str:
    rest = re.sub(r'''\\.|""".*?"""|"(?!"")(?:\\.|[^"\\])*"|'[^']*\'''', "", statement, flags=re.DOTALL)
    found = re.search(r'''"""|["']''', rest)
    return found[0] if found else ""


def _named_elsewhere(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The line and column of each YAML value whose sibling names a secret, as a file's path does, or Base64."""
    mappings: dict[int, list[tuple[int, re.Match[str]]]] = {}  # those still open, by the column of their keys
    found = []
    for index, line in enumerate(lines):
        if member := _MEMBER.match(line):
            depth = len(member[1])
            while mappings and next(reversed(mappings)) > depth - ("-" in member[1]):
                mappings.popitem()
            if depth not in mappings:
                found.append(mappings.setdefault(depth, []))
            mappings[depth].append((index, member))
    for mapping in found:
        named = any(member[2] in _NAMING and _SECRET_WORD.search(member.string, member.end()) for _, member in mapping)
        if named or any(member[2] == "encoding" and "64" in member.string for _, member in mapping):
            yield from ((index, member.end()) for index, member in mapping if member[2] in _HOLDING)
