import os
import pwd
from pathlib import Path

import pytest

from berm.paths import local_path

USER = pwd.getpwuid(os.getuid())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("~", "/given"),
        ("~//a", "/given/a"),
        (f"~{USER.pw_name}/a", f"{USER.pw_dir}/a"),
        ("~no such user/a", "/here/~no such user/a"),
        ("a/~", "/here/a/~"),
        ("/a", "/a"),
    ],
)
def test_a_tilde_follows_the_given_environment(text, expected):
    assert local_path(text, Path("/here"), {"HOME": "/given"}) == Path(expected)
