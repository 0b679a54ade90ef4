"""Which parts of a value matter to the change that is shown."""

from msgspec import Struct

from berm.values import Path


class Focus(Struct, frozen=True):
    """The paths below the present place that force a replacement, and those whose changes are worth showing."""

    replacing: tuple[Path, ...] = ()
    relevant: tuple[Path, ...] = ((),)

    @property
    def forces(self) -> bool:
        return () in self.replacing

    def at(self, step: str | int) -> "Focus":
        if self is EVERYTHING:
            return self
        relevant = ((),) if () in self.relevant else _below(self.relevant, step)
        focus = Focus(_below(self.replacing, step), relevant)
        return EVERYTHING if focus == EVERYTHING else focus

    def whole(self) -> "Focus":
        """For elements that are matched by content, to which an index in a reference does not apply."""
        return self if () in self.relevant else Focus(self.replacing)


EVERYTHING = Focus()


def _below(paths: tuple[Path, ...], step: str | int) -> tuple[Path, ...]:
    return tuple([path[1:] for path in paths if path and str(path[0]) == str(step)])
