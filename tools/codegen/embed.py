#!/usr/bin/python3
"""Usage: embed.py ROOT FILE...

Prints a macro EMBEDDED_PATH for the text of each file, and EMBEDDED_FILES with all paths and texts.
"""

import re
import sys
from pathlib import Path


def main(root: str, *paths: str) -> None:
    print("#pragma once")
    rows = []
    for path in map(Path, paths):
        name = str(path.relative_to(root))
        macro = "EMBEDDED_" + re.sub(r"\W", "_", name).upper()
        text = "".join(f"\\{byte:03o}" for byte in path.read_bytes())
        print(f'#define {macro} "{text}"')
        rows.append(f'{{"{name}", {macro}}}')
    print(f"#define EMBEDDED_FILES {', '.join(rows)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
