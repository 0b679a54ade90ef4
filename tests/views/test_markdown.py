"""`show -markdown`, as a CommonMark parser reads it."""

from markdown_it import MarkdownIt

from tests.views.changing_stack import AWKWARD, SECRET, plan_changes


def parsed(text):
    """The text of each kind of token."""
    found = {}
    for block in MarkdownIt().parse(text):
        for token in block.children or [block]:
            found[token.type] = found.get(token.type, "") + token.content + "\n"
    return found


def test_a_comment_puts_harm_first_and_users_text_in_code(tmp_path):
    text = plan_changes(tmp_path).run("show", "-markdown", "plan").stdout
    assert text.startswith("### Plan: 8 to add, 4 to change, 3 to destroy.\n")
    assert text.index("This plan loses data") < text.index("LOSES DATA") < text.index("1 create")
    assert SECRET not in text
    tokens = parsed(text)
    assert AWKWARD in tokens["code_inline"]
    assert {kind for kind, content in tokens.items() if "@all" in content} == {"code_inline", "fence"}
    lines = [line.split() for line in tokens["fence"].splitlines() if line.startswith(("-", "+"))]
    assert ["-", "-", "postgresql-16"] in lines
    assert ["+", "-", "postgresql-17"] in lines
    assert ["-", "rsync"] not in lines  # an unchanged line of YAML is not coloured as removed


def test_a_long_plan_is_cut_to_fit_and_keeps_each_kind_of_change(project):
    project.prefix = ("-sandbox",)
    project.write("""
        resource "openstack_networking_network_v2" "few" { name = "few" }
        resource "terraform_data" "many" {
          count = 300
          input = join("\\n", [for line in range(count.index == 0 ? 1000 : 20) : "``````` 語語語語 @all"])
        }
    """).run("plan", "-out=plan")
    text = project.run("show", "-markdown", "plan").stdout
    assert 50_000 < len(text.encode()) < 62_000
    tokens = parsed(text)
    assert "more did not fit" in tokens["text"]
    assert "@all" not in tokens["text"]
    assert "network_v2.few will be created" in tokens["fence"]
    assert "(the rest is left out)" in tokens["fence"]
    assert text.endswith("</details>\n")
