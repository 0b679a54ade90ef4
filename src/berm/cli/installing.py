"""What the commands that download have in common."""

from collections.abc import Callable

from berm.cli.flags import Flag
from berm.cli.invocation import Invocation
from berm.views.style import one_line

PLATFORMS = Flag("platform", "Fetch for this platform instead of the present one. Repeatable.", "OS_ARCH")


def progress_of(invocation: Invocation) -> Callable[[str], None]:
    return lambda line: invocation.reporter.message(f"- {one_line(line)}")
