import pytest

from berm.config import load_config
from berm.diagnostics import BermError


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


@pytest.fixture
def load(write):
    def load(files, values=None, **options):
        directory = write({"main.tf": files} if isinstance(files, str) else files)
        return load_config(directory, root_variables=lambda variable: (values or {}).get(variable.name), **options)

    return load


@pytest.fixture
def problems(load):
    """Errors and warnings alike."""

    def problems(*arguments, **options):
        try:
            return load(*arguments, **options).warnings
        except BermError as problem:
            return list(problem.diagnostics)

    return problems
