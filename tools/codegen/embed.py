#!/usr/bin/python3
"""Usage: embed.py ROOT FILE... Prints a macro TEMPLATE_PATH for the text of each file."""

import re
import sys
from pathlib import Path


def main(root: str, *paths: str) -> None:
    print("#pragma once")
    for path in map(Path, paths):
        name = re.sub(r"\W", "_", str(path.relative_to(root))).upper()
        text = "".join(f"\\{byte:03o}" for byte in path.read_bytes())
        print(f'#define TEMPLATE_{name} "{text}"')


if __name__ == "__main__":
    main(*sys.argv[1:])
