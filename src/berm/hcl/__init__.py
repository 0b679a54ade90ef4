"""HCL: text to syntax tree, expressions to values, formatting. Knows nothing of resources."""

from berm.hcl.interface import (
    Attribute,
    Block,
    Body,
    Content,
    Context,
    Expression,
    Function,
    FunctionError,
    Scope,
    Step,
    Traversal,
)
