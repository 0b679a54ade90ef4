"""Function calls, with `try` and `can`, which need their arguments unevaluated."""

from collections.abc import Iterable

from berm.diagnostics import Range, did_you_mean
from berm.hcl.constants import NoScope
from berm.hcl.constructors import Literal
from berm.hcl.errors import Detail, EvaluationError, Problem, attempt, conclude, problem
from berm.hcl.interface import Context, Expression, Function, FunctionError
from berm.hcl.memo import Memoized
from berm.values import BOOL, UNKNOWN, Null, Sequence, Unknown, Value, is_known, kind_of, mark, unmark

_CORE = "core::"


class Call(Memoized):
    name: str
    name_range: Range
    arguments: list[Expression]
    expands: bool = False  # the last argument is followed by `...`

    def children(self) -> Iterable[Expression]:
        return self.arguments

    def called(self) -> Iterable[str]:
        return (self.name.removeprefix(_CORE),)

    def compute(self, context: Context) -> Value:
        name = self.name.removeprefix(_CORE)
        if isinstance(context.scope, NoScope):
            raise self._failure("Function calls not allowed", "Functions may not be called here.", context)
        if name in ("try", "can"):
            return self._guard(name, context)
        function = context.scope.function(name)
        if function is None:

            def detail() -> str:
                hint = did_you_mean(name, ["can", "try", *context.scope.function_names()])
                return f'There is no function named "{self.name}".{hint}'

            raise self._failure("Call to unknown function", detail, context, self.name_range)
        problems: list[Problem] = []
        expanded = self._expand(context, problems) if self.expands else []
        if not isinstance(expanded, list):
            return conclude(expanded, problems)
        written = self.arguments[:-1] if self.expands else self.arguments
        self._check_count(len(written) + len(expanded), function.parameter_names, function.variadic_name, context)
        arguments = [attempt(argument, context, problems) for argument in written] + expanded
        if problems:
            raise EvaluationError(problems)
        try:
            return function.call(arguments)
        except FunctionError as failed:
            raise self._call_failure(function, failed, context) from None

    def _failure(self, summary: str, detail: Detail, context: Context, range: Range | None = None) -> EvaluationError:
        return EvaluationError([problem(summary, detail, self, context, range)])

    def _argument(self, index: int) -> Expression:
        """Those that came out of an expansion all share its expression."""
        return self.arguments[min(index, len(self.arguments) - 1)]

    def _expand(self, context: Context, problems: list[Problem]) -> list[Value] | Value:
        """The arguments that `...` gives, or else the call's own unknown result."""
        last = self.arguments[-1]
        value, marks = unmark(attempt(last, context, problems))
        if isinstance(value, Sequence) and not problems:
            return [mark(element, marks) for element in value]
        if isinstance(value, Null) or kind_of(value) not in ("tuple", "list", "set", "dynamic"):
            rule = "not be null" if isinstance(value, Null) else "be of a tuple, list, or set type"
            detail = f"The expanding argument (indicated by ...) must {rule}."
            problems.append(problem("Invalid expanding argument value", detail, last, context))
        return UNKNOWN

    def _check_count(self, given: int, names: tuple[str, ...], variadic: str | None, context: Context) -> None:
        if given < len(names):
            expected = f"{'at least ' if variadic else ''}{len(names)}"
            detail = f'Function "{self.name}" expects {expected} argument(s). Missing value for "{names[given]}".'
            raise self._failure("Not enough function arguments", detail, context)
        if given > len(names) and not variadic:
            detail = f'Function "{self.name}" expects only {len(names)} argument(s).'
            raise self._failure("Too many function arguments", detail, context, self._argument(len(names)).range)

    def _call_failure(self, function: Function, failed: FunctionError, context: Context) -> EvaluationError:
        # The function cannot tell that an unmarked argument came out of a marked collection.
        reason = "the reason is hidden, as it could show a sensitive value" if context.secret else str(failed)
        if failed.argument is None or not self.arguments:
            return self._failure("Error in function call", f'Call to function "{self.name}" failed: {reason}.', context)
        names = function.parameter_names
        parameter = names[failed.argument] if failed.argument < len(names) else function.variadic_name
        detail = f'Invalid value for "{parameter}" parameter: {reason}.'
        return EvaluationError([problem("Invalid function argument", detail, self._argument(failed.argument), context)])

    def _guard(self, name: str, context: Context) -> Value:
        candidates = self.arguments
        if self.expands:
            problems: list[Problem] = []
            expanded = self._expand(context, problems)
            if not isinstance(expanded, list):
                return conclude(expanded, problems)
            candidates = [*candidates[:-1], *(Literal(candidates[-1].range, value) for value in expanded)]
        if name == "can":
            self._check_count(len(candidates), ("expression",), None, context)
        failures: list[Problem] = []
        for candidate in candidates:
            before = len(failures)
            value = attempt(candidate, context, failures)
            if len(failures) > before:
                continue
            if is_known(value):
                return value if name == "try" else True
            # What is unknown may yet fail.
            return UNKNOWN if name == "try" else Unknown(BOOL)
        if name == "can":
            return False

        def detail() -> str:
            if not failures:
                return 'Call to function "try" failed: at least one argument is required.'
            reasons = "".join(
                f"- {found.summary} (at {found.range})\n  {found.detail}\n"
                for found in EvaluationError(failures).diagnostics
            )
            ending = "At least one expression must produce a successful result."
            return f'Call to function "try" failed: no expression succeeded:\n{reasons}\n{ending}'

        raise self._failure("Error in function call", detail, context)
