"""Parses expressions. After each one, `token` is the token that follows it."""

import re

from berm.diagnostics import BermError, Range, failure
from berm.hcl.calls import Call
from berm.hcl.conditionals import Conditional
from berm.hcl.constructors import BareKey, For, Literal, ObjectConstructor, Parentheses, TupleConstructor
from berm.hcl.interface import Expression, Step, Traversal
from berm.hcl.operators import Operation, Unary
from berm.hcl.references import Access, Accessor, Each, Index, Reference
from berm.hcl.scanner import GAP, NAME, NUMBER, PLAIN_STRING, SPACE
from berm.hcl.template_parser import TemplateParser
from berm.values import NULL, Number, Value, parse_number, text

_START = rf'(?:({NAME}(?>\.{NAME})*+)|("{PLAIN_STRING}")|({NUMBER})|(.?))'
_START_ON_LINE = re.compile(SPACE + _START, re.S).match
_START_ANYWHERE = re.compile(GAP + _START, re.S).match
_NAMES, _STRING, _NUMBER = 1, 2, 3
_AFTER_BARE_KEY = re.compile(r"[ \t]*(?:=(?![=>])|:(?!:))").match
HEREDOC = re.compile(rf"<<(-?)({NAME})\r?\n").match

_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols}
KEYWORDS: dict[str, Value] = {"true": True, "false": False, "null": NULL}
_FOR = "Invalid 'for' expression"


class ExpressionParser(TemplateParser):
    def expression(self, multiline: bool) -> Expression:
        """Within brackets an expression is `multiline`; elsewhere a newline ends it."""
        result = self._operand(multiline)
        if self.token in _PRECEDENCE:
            result = self._operation(result, 0, multiline)
        return self._conditional(result, multiline) if self.token == "?" else result

    def _since(self, first: Expression) -> Range:
        return Range(first.range.source, first.range.start, self.range(self.position, self.position).end)

    def _operation(self, first: Expression, floor: int, multiline: bool) -> Expression:
        """Takes the operators that bind more tightly than `floor`."""
        self.descend()
        rest = []
        while (level := _PRECEDENCE.get(self.token, 0)) > floor:
            symbol = self.token
            self.position = self.token_end
            operand = self._operand(multiline)
            if _PRECEDENCE.get(self.token, 0) > level:
                operand = self._operation(operand, level, multiline)
            rest.append((symbol, operand))
        self.depth -= 1
        return Operation(self._since(first), first, rest)

    def _conditional(self, first: Expression, multiline: bool) -> Expression:
        self.descend()
        cases = []
        last = first
        while self.token == "?":
            self.position = self.token_end
            cases.append((last, self.expression(multiline)))
            detail = "The conditional operator (...?...:...) requires a false expression, delimited by a colon."
            self.take(":", "Missing false expression in conditional", detail)
            last = self._operand(multiline)
            if self.token in _PRECEDENCE:
                last = self._operation(last, 0, multiline)
        self.depth -= 1
        return Conditional(self._since(first), cases, last)

    def _operand(self, multiline: bool) -> Expression:
        match = (_START_ANYWHERE if multiline else _START_ON_LINE)(self.text, self.position)
        assert match and match.lastindex
        kind = match.lastindex
        word = match[kind]
        start, end = match.span(kind)
        result: Expression
        if kind == _NAMES:
            self.position = end
            if self.peek(multiline) in ("(", "::") and "." not in word:
                result = self._call(word, start, multiline)
            else:
                result = self.named(word, start)
        else:
            if kind == _STRING:
                self.position = end
                result = Literal(self.range(start, end), text(word[1:-1]))
            elif kind == _NUMBER:
                self.position = end
                result = Literal(self.range(start, end), self._number(word, start))
            else:
                result = self._compound(word, start, multiline)
            self.peek(multiline)
        return self._postfix(result, multiline) if self.token in (".", "[") else result

    def named(self, dotted: str, start: int) -> Expression:
        """A keyword, or a reference made of names alone."""
        if not self.is_ascii:
            self.check_name(dotted, start)
        range = self.range
        root, *names = dotted.split(".")
        end = root_end = start + len(root)
        steps = [Step(name, True, range(end, end := end + len(name) + 1)) for name in names]
        place = range(start, end)
        if root in KEYWORDS:
            keyword = Literal(range(start, root_end), KEYWORDS[root])
            return Access(place, keyword, [*steps]) if steps else keyword
        return Reference(place, Traversal(root, tuple(steps), place))

    def _number(self, digits: str, start: int) -> Number:
        try:
            return parse_number(digits)
        except ValueError as reason:
            detail = f"Failed to recognize the value of this number literal: {reason}."
            raise failure("Invalid number literal", detail, self.range(start, start + len(digits))) from None

    def _compound(self, opener: str, start: int, multiline: bool) -> Expression:
        before, self.position = self.position, start + len(opener)
        self.descend()
        result: Expression
        if opener == '"':
            result = self.quoted(start)
        elif opener == "[":
            result = self._for(start, "]") if self.peek(True) == "for" else self._tuple(start)
        elif opener == "{":
            result = self._for(start, "}") if self.peek(True) == "for" else self._object(start)
        elif opener == "(":
            inner = self.expression(True)
            self.take(")", "Unbalanced parentheses", "Expected a closing parenthesis to terminate the expression.")
            result = Parentheses(self.range(start, self.position), inner)
        elif opener in ("-", "!"):
            operand = self._operand(multiline)
            result = Unary(self.range(start, self.position), opener, operand)
        elif heredoc := HEREDOC(self.text, start):
            self.check_name(heredoc[2], heredoc.start(2))
            self.position = heredoc.end()
            result = self.lines(start, heredoc[2], flush=bool(heredoc[1]))
        elif self.text.startswith("<<", start):
            detail = 'A heredoc starts with "<<" or "<<-" and a name. Nothing may follow on that line, not even spaces.'
            raise failure("Invalid expression", detail, self.range(start, start + 2))
        else:
            self.position = before
            if not self.peek(multiline):
                detail = "Expected the start of an expression, but found the end of the file."
                raise self.unexpected("Missing expression", detail)
            detail = "Expected the start of an expression, but found an invalid expression token."
            raise self.unexpected("Invalid expression", detail)
        self.depth -= 1
        return result

    def _unclosed(self, what: str, closer: str, start: int) -> BermError:
        detail = f"There is no closing {closer} for this {what} before the end of the file."
        return failure(f"Unterminated {what}", detail, self.range(start, start + 1))

    def _tuple(self, start: int) -> Expression:
        elements = []
        while self.token not in ("]", ""):
            elements.append(self.expression(True))
            if self.token == ",":
                self.advance(True)
            elif self.token not in ("]", ""):
                raise self.unexpected(
                    "Missing item separator", "Expected a comma to mark the beginning of the next item."
                )
        if not self.token:
            raise self._unclosed("tuple constructor expression", "bracket", start)
        self.position = self.token_end
        return TupleConstructor(self.range(start, self.position), elements)

    def _object(self, start: int) -> Expression:
        pairs = []
        while self.token not in ("}", ""):
            key = self._key()
            if self.token not in ("=", ":"):
                if not self.token:
                    break
                summary = "Missing attribute value" if self.token in ("\n", ",") else "Missing key/value separator"
                raise self.unexpected(
                    summary, 'Expected an equals sign ("=") to mark the beginning of the attribute value.'
                )
            self.position = self.token_end
            pairs.append((key, self.expression(False)))
            if self.token in ("\n", ","):
                self.advance(True)
            elif self.token not in ("}", ""):
                detail = "Expected a newline or comma to mark the beginning of the next attribute."
                raise self.unexpected("Missing attribute separator", detail)
        if not self.token:
            raise self._unclosed("object constructor expression", "brace", start)
        self.position = self.token_end
        return ObjectConstructor(self.range(start, self.position), pairs)

    def _key(self) -> Expression:
        name, end = self.token, self.token_end
        if name.isidentifier() and (sign := _AFTER_BARE_KEY(self.text, end)):
            self.position, self.token, self.token_end = end, "=", sign.end()
            return BareKey(self.range(end - len(name), end), text(name))
        self.position = end - len(name)
        key = self.expression(False)
        if type(key) is Reference and not key.traversal.steps:
            return BareKey(key.range, text(key.traversal.root))
        if type(key) is Literal and type(key.value) is not str and key.range.text in KEYWORDS:
            return BareKey(key.range, key.range.text)
        return key

    def _for(self, start: int, closer: str) -> Expression:
        key_name, value_name, collection = self.for_clause()
        self.take(":", _FOR, "For expression requires a colon after the collection expression.")
        key, value, condition = None, self.expression(True), None
        if closer == "}":
            self.take("=>", _FOR, "Key expression is required when building an object.")
            key, value = value, self.expression(True)
        elif self.token == "=>":
            raise self.unexpected(_FOR, "Key expression is not valid when building a tuple.")
        if grouped := self.token == "...":
            if not key:
                raise self.unexpected(_FOR, "Grouping ellipsis (...) cannot be used when building a tuple.")
            self.advance(True)
        if self.token == "if":
            self.position = self.token_end
            condition = self.expression(True)
        self.take(closer, _FOR, "Extra characters after the end of the 'for' expression.")
        return For(self.range(start, self.position), key_name, value_name, collection, key, value, condition, grouped)

    def _call(self, name: str, start: int, multiline: bool) -> Expression:
        if not self.is_ascii:
            self.check_name(name, start)
        while self.token == "::":
            self.advance(multiline)
            detail = "Function scope resolution symbol :: must be followed by a function name in this scope."
            name += "::" + self.take_name("Missing function name", detail)
            self.peek(multiline)
        name_range = self.range(start, self.position)
        detail = "Function selector must be followed by an open parenthesis to begin the function call."
        self.take("(", "Missing open parenthesis", detail)
        self.descend()
        arguments = []
        expands = False
        self.peek(True)
        while self.token not in (")", ""):
            arguments.append(self.expression(True))
            if expands := self.token == "...":
                if self.advance(True) != ")":
                    detail = (
                        "An expanded function argument (with ...) must be immediately followed by closing parentheses."
                    )
                    raise self.unexpected("Missing closing parenthesis", detail)
            elif self.token == ",":
                self.advance(True)
            elif self.token not in (")", ""):
                detail = "A comma is required to separate each function argument from the next."
                raise self.unexpected("Missing argument separator", detail)
        if not self.token:
            raise self._unclosed("function call", "parenthesis", start)
        self.depth -= 1
        self.advance(multiline)
        return Call(self.range(start, self.position), name, name_range, arguments, expands)

    def _postfix(self, source: Expression, multiline: bool) -> Expression:
        depth = self.depth
        while self.token in (".", "["):
            steps = self._steps(multiline)
            place = self._since(source)
            if type(source) is Reference:
                constant = _leading_steps(steps)
                steps = steps[len(constant) :]
                if constant:
                    known = Range(place.source, place.start, constant[-1].range.end)
                    traversal = source.traversal
                    source = Reference(known, Traversal(traversal.root, (*traversal.steps, *constant), known))
            if steps:
                source = Access(place, source, steps)
                self.descend()
        self.depth = depth
        return source

    def _steps(self, multiline: bool) -> list[Accessor]:
        """Up to and including the first splat."""
        steps: list[Accessor] = []
        while self.token in (".", "["):
            opener, start = self.token, self.token_end - 1
            if self.advance(multiline) == "*":
                steps.append(self._splat(opener, start, multiline))
                break
            steps.append(self._dotted(start) if opener == "." else self._index(start))
            self.peek(multiline)
        return steps

    def _splat(self, opener: str, start: int, multiline: bool) -> Each:
        self.position = self.token_end
        steps: list[Accessor] = []
        if opener == "[":
            self.peek(multiline)
            self.take("]", "Missing close bracket on splat index", 'The * for a full splat must be followed by "]".')
        place = self.range(start, self.position)
        self.peek(multiline)
        self.descend()
        if opener == "[":
            while self.token in (".", "["):
                steps += self._steps(multiline)
        # The legacy splat takes only dotted steps: an index after those applies to its result.
        while self.token == ".":
            start = self.token_end - 1
            if self.advance(multiline) == "*":
                detail = "A splat expression (*) cannot be used inside another attribute-only splat expression."
                raise self.unexpected("Nested splat expression not allowed", detail)
            steps.append(self._dotted(start))
            self.peek(multiline)
        self.depth -= 1
        return Each(steps, place)

    def _dotted(self, start: int) -> Step:
        match = _START_ANYWHERE(self.text, self.position) if self.token.isdigit() else None
        if not (match and match[_NUMBER]):
            name = self.take_name("Invalid attribute name", "An attribute name is required after a dot.")
            return Step(name, True, self.range(start, self.position))
        self.position = match.end()
        place = self.range(start, self.position)
        if "." in match[_NUMBER]:
            proper = "".join(f"[{index}]" for index in match[_NUMBER].split("."))
            detail = f"Two legacy indexes cannot be chained. Use the proper index syntax instead, like {proper}."
            raise failure("Invalid legacy index syntax", detail, place)
        return Step(self._number(match[_NUMBER], start), False, place)

    def _index(self, start: int) -> Step | Index:
        self.descend()
        key = self.expression(True)
        self.depth -= 1
        self.take("]", "Missing close bracket on index", 'The index operator must end with a closing bracket ("]").')
        place = self.range(start, self.position)
        return Step(key.value, False, place) if type(key) is Literal else Index(key, place)


def _leading_steps(steps: list[Accessor]) -> list[Step]:
    constant = []
    for step in steps:
        if not isinstance(step, Step):
            break
        constant.append(step)
    return constant
