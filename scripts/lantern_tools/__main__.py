"""python -m lantern_tools TOOL [ARGUMENT]..."""

import importlib
import sys

from .errors import UsageError

TOOLS = ("run", "plot", "sweep", "scaling", "benchmark", "cfd")


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in TOOLS:
        print(f"name one of the tools: {', '.join(TOOLS)}", file=sys.stderr)
        return 2
    name, *rest = arguments
    try:
        return importlib.import_module(f".{name}", __package__).main(rest)
    except (UsageError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 4
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
