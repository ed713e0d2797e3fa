"""Parses the schema language of src/protocol/schema.

    api NAME VERSIONS [flexible=N] key=N
    request
        FIELD...
    response
        FIELD...

    message NAME VERSIONS [flexible=N] [extensible]
        FIELD...

A field is `NAME TYPE [VERSIONS] [OPTION...]`, and VERSIONS is `N`, `N-M` or `N+`. A field with no
versions has those of its parent. TYPE is a primitive or names a structure, whose fields follow four
spaces deeper; `[]` in front makes an array. Structure `topic` of message `fetch_request` becomes
`struct fetch_request_topic`.

    flexible=N     compact lengths and tagged fields, from version N on
    extensible     later versions only append, so they can be read as the newest known one
    nullable[=N]   may be null, from version N on
    default=VALUE  a number, `true` or `null`; otherwise zero, false or empty
    tag=N          a tagged field
    never_compact  keeps its two-byte length in flexible versions
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

NEVER = 32767
INDENT = 4
PRIMITIVES = {
    "bool": "bool",
    "int8": "int8_t",
    "int16": "int16_t",
    "int32": "int32_t",
    "int64": "int64_t",
    "float64": "double",
    "uuid": "struct uuid",
    "string": "struct slice",
    "bytes": "struct slice",
    "records": "struct protocol_records",
}


@dataclass
class Structure:
    name: str
    versions: range
    flexible: int
    extensible: bool = False
    fields: list["Field"] = field(default_factory=list)


@dataclass
class Field:
    name: str
    kind: str  # a primitive, or "structure"
    is_array: bool
    versions: range
    nullable: int
    default: str | None
    tag: int
    never_compact: bool
    structure: Structure | None


@dataclass
class Api:
    name: str
    key: int
    request: Structure
    response: Structure


def parse_versions(text: str, parent: range) -> range:
    match = re.fullmatch(r"(\d+)(?:(\+)|-(\d+))?", text)
    if match is None:
        raise ValueError(f"{text} is not a version range")
    versions = range(int(match[1]), parent.stop if match[2] else int(match[3] or match[1]) + 1)
    if not versions or versions.start < parent.start or versions.stop > parent.stop:
        raise ValueError(f"versions {text} are empty or lie outside those of the parent")
    return versions


def parse_options(words: list[str], known: set[str]) -> dict[str, str]:
    options = {name: value for name, _, value in (word.partition("=") for word in words)}
    if unknown := sorted(options.keys() - known):
        raise ValueError(f"unknown option {unknown[0]}")
    return options


def parse_field(words: list[str], parent: Structure, message: Structure) -> Field:
    name, type_name, *rest = words
    versions = parent.versions
    if rest and rest[0][0].isdigit():
        versions = parse_versions(rest.pop(0), versions)
    options = parse_options(rest, {"nullable", "default", "tag", "never_compact"})
    tag = int(options.get("tag", -1))
    if tag >= 0 and versions.start < message.flexible:
        raise ValueError("only flexible versions have tagged fields")
    if tag >= 0 and any(other.tag >= tag for other in parent.fields):
        raise ValueError("tags must rise")
    element = type_name.removeprefix("[]")
    structure = None
    if element not in PRIMITIVES:
        structure = Structure(f"{message.name}_{element}", versions, message.flexible)
    return Field(
        name=name,
        kind="structure" if structure else element,
        is_array=element != type_name,
        versions=versions,
        nullable=int(options.get("nullable", NEVER) or 0),
        default=options.get("default"),
        tag=tag,
        never_compact="never_compact" in options,
        structure=structure,
    )


class Schema:
    def __init__(self) -> None:
        self.apis: list[Api] = []
        self.messages: list[Structure] = []
        self._open: list[Structure] = []  # the structure being filled at each depth

    def read(self, path: Path) -> None:
        for number, line in enumerate(path.read_text().splitlines(), 1):
            words = line.partition("#")[0].split()
            depth = (len(line) - len(line.lstrip())) // INDENT
            try:
                if words and depth == 0:
                    self._add_heading(words)
                elif words:
                    self._add_field(words, depth)
            except (ValueError, LookupError) as error:
                raise SystemExit(f"{path}:{number}: {error}") from error

    def _add_message(self, name: str, versions: str, options: dict[str, str]) -> Structure:
        flexible = int(options.get("flexible", NEVER))
        all_versions = parse_versions(versions, range(NEVER))
        self.messages.append(Structure(name, all_versions, flexible, "extensible" in options))
        return self.messages[-1]

    def _add_heading(self, words: list[str]) -> None:
        match words:
            case ["api", name, versions, *rest]:
                options = parse_options(rest, {"flexible", "key"})
                request = self._add_message(f"{name}_request", versions, options)
                response = self._add_message(f"{name}_response", versions, options)
                self.apis.append(Api(name, int(options["key"]), request, response))
                self._open = []
            case ["request"]:
                self._open = [self.apis[-1].request]
            case ["response"]:
                self._open = [self.apis[-1].response]
            case ["message", name, versions, *rest]:
                options = parse_options(rest, {"flexible", "extensible"})
                self._open = [self._add_message(name, versions, options)]
            case _:
                raise ValueError("expected api, request, response or message")

    def _add_field(self, words: list[str], depth: int) -> None:
        if depth > len(self._open):
            raise ValueError("no structure is open at this depth")
        del self._open[depth:]
        parent = self._open[-1]
        parent.fields.append(parse_field(words, parent, self._open[0]))
        if structure := parent.fields[-1].structure:
            self._open.append(structure)
