"""What may come next on a command line, going by the declarations of the commands and their flags."""

from collections.abc import Sequence

from berm.cli.flags import Flag
from berm.cli.main import COMMANDS, GLOBAL_FLAGS, load_command


def candidates(line: str) -> dict[str, str]:
    """Whole words for the one that ends the line, each with its description. With none, a shell offers files."""
    *before, word = f"{line}\0".split()
    word, name = word[:-1], ""
    flags: Sequence[Flag] = GLOBAL_FLAGS
    words = iter(before[1:])
    for each in words:
        if each.startswith("-"):
            if any(flag.value and flag.name == each.lstrip("-") for flag in flags) and next(words, None) is None:
                return {}  # the word is this flag's value
            continue
        name = f"{name} {each}".strip()
        flags = (*load_command(name).flags, Flag("help", "Show the help.")) if name in COMMANDS else ()
    if word.startswith("-"):
        dashes = "--" if word.startswith("--") else "-"
        found = {dashes + flag.form.removesuffix(flag.value): flag.help for flag in flags}
    else:
        found = _next_words(name)
    return {
        text: about for text, about in found.items() if text.startswith(word) and not (text == word and "=" in word)
    }


def _next_words(name: str) -> dict[str, str]:
    if name == "completion":
        return {shell: f"The script for {shell}" for shell in SCRIPTS}
    found: dict[str, str] = {}
    for command, summary in COMMANDS.items():
        if not name or command.startswith(f"{name} "):
            first, _, rest = command.removeprefix(name).strip().partition(" ")
            found[first] = found.get(first, f"The {first} commands") if rest else summary
    return found


# Each hands the line to berm, which answers with a word, a tab and a description on each line.
_ASK = "env TF_CLI_ARGS= berm completion"
SCRIPTS = {
    "bash": f"""\
_berm() {{
  local word rest
  COMPREPLY=()
  while read -r word rest; do
    [[ ${{COMP_LINE:0:COMP_POINT}} =~ =[^\\ ]*$ ]] && word=${{word#*=}}
    [[ $word == *= ]] || word+=" "
    COMPREPLY+=("$word")
  done < <({_ASK} "-line=${{COMP_LINE:0:COMP_POINT}}" 2>/dev/null)
}}
complete -o default -o nospace -F _berm berm
""",
    "zsh": f"""\
_berm() {{
  local -a found open whole
  found=(${{(f)"$({_ASK} "-line=${{words[1,CURRENT-1]}} $PREFIX" 2>/dev/null)"}})
  found=(${{found/$'\\t'/:}})
  open=(${{(M)found:#[^:]#=:*}})
  whole=(${{found:|open}})
  if (( $#found )); then
    _describe berm whole -- open -S ''
  else
    compset -P '-*='
    _files
  fi
}}
(( $+functions[compdef] )) || {{ autoload -Uz compinit && compinit -i }}
compdef _berm berm
""",
    "fish": f"""\
function __berm_ask
    set -g __berm_found ({_ASK} -line=(commandline -cp | string collect) 2>/dev/null)
    set -q __berm_found[1]
end
complete -c berm -n __berm_ask -f -a '$__berm_found'
""",
}
