"""How one value becomes another: `compare` builds a tree of `nodes`, and `writer` turns it into text."""
