"""The running lab's login, for the tests and the benchmarks."""

import shlex
import subprocess
from pathlib import Path


def lab_login(user):
    """The OS_* variables of "demo" or "admin"."""
    exports = subprocess.check_output([Path(__file__).with_name("openstack"), "env", user], text=True)
    return dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
