"""The part of EDN that histories use."""

import json
import re
from collections.abc import Iterator
from typing import Any

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s,\[\]{}"]+')
LITERALS = {"nil": None, "true": True, "false": False}


class Keyword(str):
    pass


def encode(value: object) -> str:
    """A map's keys that are strings become keywords."""
    match value:
        case None:
            return "nil"
        case Keyword():
            return f":{value}"
        case bool() | str():
            return json.dumps(value)
        case int() | float():
            return str(value)
        case list() | tuple():
            return f"[{' '.join(map(encode, value))}]"
        case dict():
            keys = (f":{key}" if isinstance(key, str) else encode(key) for key in value)
            pairs = zip(keys, map(encode, value.values()), strict=True)
            return f"{{{', '.join(map(' '.join, pairs))}}}"
    raise TypeError(f"{value!r} has no form in EDN")


def decode(text: str) -> Any:
    tokens = iter(TOKEN.findall(text))
    try:
        return _decode(next(tokens), tokens)
    except StopIteration:
        raise ValueError("it ends too soon") from None


def _decode(token: str, tokens: Iterator[str]) -> Any:
    if token in "[{":
        items = []
        while (following := next(tokens)) not in "]}":
            items.append(_decode(following, tokens))
        return items if token == "[" else dict(zip(items[::2], items[1::2], strict=True))
    if token[0] == ":":
        return Keyword(token[1:])
    if token[0] == '"':
        return json.loads(token)
    if token in LITERALS:
        return LITERALS[token]
    return int(token) if token.lstrip("-").isdigit() else float(token)
