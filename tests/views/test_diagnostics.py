import pytest

from berm.diagnostics import Range, Source, error, warning
from berm.views.diagnostics import diagnostic_json, format_diagnostics, validation_json
from berm.views.style import Style
from tests.support.screen import as_seen

PLAIN = Style(color=False)


def marked(text, filename="main.tf"):
    """The range between ⟦ and ⟧."""
    return Range(Source(filename, text.replace("⟦", "").replace("⟧", "")), text.index("⟦"), text.index("⟧") - 1)


@pytest.mark.parametrize(
    ("text", "block"),
    [
        ('resource "a" "b" {\n  inner {\n    x = ⟦1⟧\n  }\n}\n', 'resource "a" "b"'),
        ("resource a b ⟦{⟧\r\n}\r\n", 'resource "a" "b"'),
        ('resource"a""b"{ x = ⟦1⟧ }', 'resource "a" "b"'),
        ('locals {}\n⟦resource "a" "b"⟧ {}\n', None),
        ("locals {}\nx = {\n  y = ⟦1⟧\n}\n", None),
        ('locals {\n  a = "}${f("}")}$${"\n  /* } */ // }\n  b = <<E\n}\nE\n  c = ⟦1⟧\n}\n', "locals"),
        ('locals {\n  a = "${f({\n  b = 1\n  })}"\n}\noutput "o" { value = ⟦1⟧ }', 'output "o"'),
        ('locals {\n  a = "unclosed\n  b = ⟦1⟧\n', "locals"),
        ("}}\n⟦⟧", None),
    ],
)
def test_the_enclosing_block_is_named(text, block):
    assert diagnostic_json(error("Wrong", range=marked(text)))["snippet"]["context"] == block


def test_a_place_in_json_is_named_by_its_path():
    range = marked('{"a": {"x": "}"}, "resource": [{}, {"b": {"c": ⟦1⟧}}]}', "main.tf.json")
    assert "on main.tf.json line 1, in resource[1].b:" in format_diagnostics([error("Wrong", range=range)], PLAIN)


def test_json_counts_columns_in_characters_and_offsets_in_bytes():
    data = diagnostic_json(error("Wrong", range=marked('# é\nx = "é${⟦é⟧}"\r\n')))
    assert data["range"]["start"] == {"line": 2, "column": 9, "byte": 14}
    assert data["range"]["end"] == {"line": 2, "column": 10, "byte": 16}
    snippet = data["snippet"]
    assert snippet["code"] == 'x = "é${é}"'
    assert (snippet["highlight_start_offset"], snippet["highlight_end_offset"]) == (9, 11)


def test_each_line_of_a_range_is_underlined():
    diagnostic = error("Wrong", range=marked("x = ⟦[\r\n  1]⟧ # y\r\n")).at(None, "a.b")
    assert as_seen(format_diagnostics([diagnostic], Style(color=True))).splitlines()[3:7] == [
        "«red|│»   with a.b,",
        "«red|│»   on main.tf line 1:",
        "«red|│»    1: x = «underline|[»",
        "«red|│»    2: «underline|  1]» # y",
    ]


def test_control_characters_are_spelled_out():
    diagnostic = error("a\x1b]0;", "b\x07\rc\x9b", marked("x = ⟦\x1b[2J⟧", "\x1b\n.tf"))
    assert format_diagnostics([diagnostic], PLAIN) == (
        "\nError: a\\x1b]0;\n\n  on \\x1b\\n.tf line 1:\n   1: x = \\x1b[2J\n\nb\\a\\rc\\u009b\n"
    )


def similar(make):
    return [make("Old", "Detail.", marked("\n" * line + "⟦x⟧")) for line in (2, 0, 1, 0)]


def test_repeats_are_dropped_and_similar_warnings_are_joined():
    text = format_diagnostics([error("Bad"), *similar(warning)], PLAIN)
    assert text == (
        "\nWarning: Old\n\n  on main.tf line 1:\n   1: x\n\nDetail.\n\n(and 2 more similar warnings elsewhere)\n"
        "\nError: Bad\n\n"
    )
    assert format_diagnostics(similar(warning), PLAIN, consolidate_warnings=False).count("Warning: Old") == 3


def test_errors_are_joined_only_on_request():
    assert format_diagnostics(similar(error), PLAIN).count("Error: Old") == 3
    assert "(and one more similar error elsewhere)" in (
        format_diagnostics(similar(error)[:2], PLAIN, consolidate_errors=True)
    )


def test_warnings_are_compact_only_without_errors():
    assert "- Old\n  on main.tf line 1 (and 2 more)\n" in (
        format_diagnostics(similar(warning), PLAIN, compact_warnings=True)
    )
    assert "Warning: Old" in format_diagnostics([*similar(warning), error("Bad")], PLAIN, compact_warnings=True)


def test_validation_counts_each_severity():
    data = validation_json([error("Bad"), *similar(warning)])
    assert (data["valid"], data["error_count"], data["warning_count"]) == (False, 1, 3)
    assert data["diagnostics"][-1] == {"severity": "error", "summary": "Bad", "detail": ""}


@pytest.mark.parametrize("filename", ["main.tf", "main.tf.json"])
def test_an_enormous_line_is_abridged(filename):
    text = format_diagnostics([error("Deep", range=marked("{" * 200 + "⟦{⟧" + "{" * 5_000_000, filename))], PLAIN)
    assert "{" * 501 + "…" + "{" * 300 + "\n" in text
    assert len(text) < 2000
