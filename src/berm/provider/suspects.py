"""Values that nobody has marked, but whose names say that they are secrets."""

from berm.values import Value
from berm.values.secrecy import Pool, spellings, texts_in


class Suspects:
    """It looks into the values only once it is asked, which most runs never do."""

    def __init__(self) -> None:
        self._unread: dict[tuple[str, int], Value] = {}  # a module's instances often share one value
        self._pool = Pool()

    def consider(self, name: str, value: Value) -> None:
        self._unread[name, id(value)] = value

    def found_in(self, text: str) -> set[str]:
        from berm.provider.redaction import SECRET_NAME

        while self._unread:
            (name, _), value = self._unread.popitem()
            for path, found in texts_in(value, (name,)):
                if SECRET_NAME.search(" . ".join(map(str, path))):
                    self._pool.add(set(spellings(found)))
        return set(self._pool.found_in(text))
