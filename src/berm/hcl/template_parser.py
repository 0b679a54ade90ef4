"""Parses quoted strings, heredocs and template files."""

import re
from collections.abc import Iterator

from msgspec import Struct

from berm.diagnostics import BermError, Range, failure
from berm.hcl.conditionals import Conditional
from berm.hcl.constructors import For, Literal
from berm.hcl.interface import Expression
from berm.hcl.scanner import Scanner
from berm.hcl.templates import Interpolation, Join, Template
from berm.values import text

QUOTED_TEXT = re.compile(r'(?>[^"\\$%\r\n]++|\\[^\r\n]|\$\$\{|%%\{|[$%](?!\{))*+').match
LINE_TEXT = re.compile(r"(?>[^$%\n]++|\$\$\{|%%\{|[$%](?!\{))*+\n?").match
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}
# Python also counts U+001C to U+001F as space.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_FOR = "Invalid 'for' expression"


class _Text(Struct):
    """Literal text. It never runs past the end of a line, and neither does the effect of a `~`."""

    value: str
    start: int
    end: int


class _Directive(Struct):
    keyword: str
    range: Range
    subject: Expression | None = None
    key_name: str | None = None
    value_name: str = ""


_Piece = _Text | _Directive | Expression


class TemplateParser(Scanner):
    def expression(self, multiline: bool) -> Expression:
        raise NotImplementedError

    def for_clause(self) -> tuple[str | None, str, Expression]:
        """`for key, value in collection`, from the token `for`."""
        self.advance(True)
        key_name, value_name = None, self.take_name(_FOR, "For expression requires variable name after 'for'.")
        if self.peek(True) == ",":
            self.advance(True)
            key_name = value_name
            value_name = self.take_name(_FOR, "For expression requires value variable name after comma.")
            self.peek(True)
        self.take("in", _FOR, "For expression requires the 'in' keyword after its name declarations.")
        return key_name, value_name, self.expression(True)

    def quoted(self, start: int) -> Expression:
        """From just after the opening quote."""
        pieces: list[_Piece] = []
        strip = False
        while True:
            match = QUOTED_TEXT(self.text, self.position)
            assert match
            if literal := match[0]:
                escaped = "\\" in literal or "{" in literal
                self._add_text(pieces, self._unescape(match) if escaped else literal, match.end(), strip)
            stop = self.text[self.position : self.position + 1]
            if stop == '"':
                self.position += 1
                return self._assemble(pieces, start)
            if stop in ("$", "%"):
                strip = self._add_sequence(pieces)
            elif self.text[self.position :].strip("\\"):
                detail = (
                    "Quoted strings may not be split over multiple lines. To produce a multi-line string, either use"
                    ' the \\n escape to represent a newline character or use the "heredoc" multi-line template syntax.'
                )
                raise failure("Invalid multi-line string", detail, self.range(start, self.position))
            else:
                raise self._unterminated(start, start + 1)

    def lines(self, start: int, marker: str | None = None, flush: bool = False) -> Expression:
        """A heredoc from the start of its first line; without a marker, all of the remaining text."""
        pieces: list[_Piece] = []
        opened = self.position
        strip = False
        at_line_start = True
        while self.position < len(self.text):
            match = LINE_TEXT(self.text, self.position)
            assert match
            line = match[0]
            complete = line.endswith("\n") or match.end() == len(self.text)
            if at_line_start and complete and line.strip(WHITESPACE) == marker:
                self.position += len(line.rstrip("\r\n"))
                break
            if line:
                self._add_text(pieces, line.replace("$${", "${").replace("%%{", "%{"), match.end(), strip)
            strip = not complete and self._add_sequence(pieces)
            at_line_start = complete
        else:
            if marker:
                raise self._unterminated(start, opened - 1)
        if flush:
            _remove_indent(pieces)
        return self._assemble(pieces, start)

    def _unterminated(self, start: int, end: int) -> BermError:
        return failure(
            "Unterminated template string", "No closing marker was found for the string.", self.range(start, end)
        )

    def _unescape(self, literal: re.Match[str]) -> str:
        def decode(match: re.Match[str]) -> str:
            escape = match[0]
            if escape in _ESCAPES:
                return _ESCAPES[escape]
            if len(escape) > 2:
                code = int(escape[2:], 16)
                if code < 0xD800 or 0xDFFF < code <= 0x10FFFF:
                    return chr(code)
                detail = f"Cannot encode character U+{code:04x} in UTF-8."
            elif escape[1] in "uU":
                digits = "four" if escape[1] == "u" else "eight"
                detail = f"The {escape} escape sequence must be followed by {digits} hexadecimal digits."
            else:
                detail = f'The symbol "{escape[1]}" is not a valid escape sequence selector.'
                if escape[1] in "$%":
                    detail += f' To write "{escape[1]}{{" literally, double its first character: "{escape[1] * 2}{{".'
            place = self.range(literal.start() + match.start(), literal.start() + match.end())
            raise failure("Invalid escape sequence", detail, place)

        return _ESCAPE.sub(decode, literal[0])

    def _add_text(self, pieces: list[_Piece], value: str, end: int, strip: bool) -> None:
        pieces.append(_Text(value.lstrip(WHITESPACE) if strip else value, self.position, end))
        self.position = end

    def _add_sequence(self, pieces: list[_Piece]) -> bool:
        """Reads `${...}` or `%{...}`, and says whether it strips the text after it."""
        start = self.position
        self.position += 2
        if self.text.startswith("~", self.position):
            self.position += 1
            if pieces and isinstance(pieces[-1], _Text):
                pieces[-1].value = pieces[-1].value.rstrip(WHITESPACE)
        is_interpolation = self.text[start] == "$"
        pieces.append(self.expression(True) if is_interpolation else self._directive(start))
        strip = self.token == "~" and self.text.startswith("}", self.token_end)
        if self.token != "}" and not strip:
            what = "interpolation expression" if is_interpolation else "template directive"
            if self.token in ("", '"'):
                detail = (
                    f"There is no closing brace for this {what}. This might be caused by incorrect nesting inside it."
                )
                raise failure("Unclosed template interpolation sequence", detail, self.range(start, start + 2))
            detail = f"Expected a closing brace to end the {what}, but found extra characters."
            if is_interpolation:
                detail += ' If this is meant for another language, such as a shell, write "$${" instead of "${".'
            raise self.unexpected(f"Extra characters after {what}", detail)
        self.position = self.token_end + strip
        return strip

    def _directive(self, start: int) -> _Directive:
        keyword = self.peek(True)
        place = self.range(start, self.token_end)
        if keyword == "for":
            key_name, value_name, collection = self.for_clause()
            return _Directive(keyword, place, collection, key_name, value_name)
        if keyword == "if":
            self.position = self.token_end
            return _Directive(keyword, place, self.expression(True))
        if keyword not in ("else", "endif", "endfor"):
            detail = 'Expected "if", "else", "endif", "for" or "endfor". To write "%{" literally, use "%%{".'
            raise self.unexpected("Invalid template control keyword", detail)
        self.advance(True)
        return _Directive(keyword, place)

    def _assemble(self, pieces: list[_Piece], start: int) -> Expression:
        place = self.range(start, self.position)
        if len(pieces) == 1 and isinstance(pieces[0], Expression):
            return Interpolation(place, pieces[0])
        template, stray = self._section(iter(pieces), place)
        if stray:
            detail = "The control directives within this template are unbalanced."
            raise failure(f"Unexpected {stray.keyword} directive", detail, stray.range)
        return template

    def _section(self, pieces: Iterator[_Piece], place: Range) -> tuple[Expression, _Directive | None]:
        """The template up to the next directive that ends a section, and that directive."""
        parts: list[Expression] = []
        run: list[_Text] = []
        closer = None
        for piece in pieces:
            if isinstance(piece, _Text):
                run.append(piece)
                continue
            if isinstance(piece, _Directive) and not piece.subject:
                closer = piece
                break
            if run:
                parts.append(Literal(self.range(run[0].start, run[-1].end), _joined(run)))
                run = []
            parts.append(self._control(piece, pieces) if isinstance(piece, _Directive) else piece)
        if not parts:
            return Literal(place, _joined(run)), closer
        if run:
            parts.append(Literal(self.range(run[0].start, run[-1].end), _joined(run)))
        return Template(place, parts), closer

    def _control(self, opener: _Directive, pieces: Iterator[_Piece]) -> Expression:
        assert opener.subject
        self.descend()
        body, closer = self._section(pieces, opener.range)
        otherwise: Expression = Literal(opener.range, "")
        if opener.keyword == "if" and closer and closer.keyword == "else":
            otherwise, closer = self._section(pieces, closer.range)
        self.depth -= 1
        wanted = f"end{opener.keyword}"
        if not closer:
            detail = f"This {opener.keyword} directive is missing its corresponding {wanted} directive."
            raise failure("Unexpected end of template", detail, opener.range)
        if closer.keyword != wanted:
            detail = f"Expected an {wanted} directive for the {opener.keyword} on line {opener.range.line}."
            raise failure(f"Unexpected {closer.keyword} directive", detail, closer.range)
        place = Range(opener.range.source, opener.range.start, closer.range.end)
        if opener.keyword == "if":
            return Conditional(place, [(opener.subject, body)], otherwise)
        return Join(place, For(place, opener.key_name, opener.value_name, opener.subject, None, body))


def _joined(run: list[_Text]) -> str:
    return text("".join([piece.value for piece in run]))


def _remove_indent(pieces: list[_Piece]) -> None:
    """Takes the smallest indent off all lines of a `<<-` heredoc. Blank lines stay as they are."""
    indented: list[tuple[int, _Text]] = []
    at_line_start = True
    for piece in pieces:
        if not isinstance(piece, _Text):
            if at_line_start:
                return
            continue
        rest = piece.value.lstrip(WHITESPACE)
        ends_line = piece.value.endswith("\n")
        if at_line_start and (rest or not ends_line):
            indented.append((len(piece.value) - len(rest), piece))
        at_line_start = ends_line
    smallest = min((indent for indent, _ in indented), default=0)
    for _, piece in indented:
        piece.value = piece.value[smallest:]
