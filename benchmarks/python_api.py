"""Takes the place of the command line, through `berm.Workspace`."""

import sys

from berm import Workspace

if __name__ == "__main__":
    result = getattr(Workspace("."), sys.argv[1])()
    sys.exit(2 if "-detailed-exitcode" in sys.argv and result.has_changes else 0)
