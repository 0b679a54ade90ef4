"""The completion script of each shell, and the quoting of a command line that is half typed."""

import re
from collections.abc import Iterable, Iterator

# Each hands the line to berm, which answers with a word on each line, and a tab before any description.
_ASK = "env TF_CLI_ARGS= berm completion"
SCRIPTS = {
    "bash": f"""\
_berm() {{
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <({_ASK} "-line=${{COMP_LINE:0:COMP_POINT}}" "-piece=$2" bash 2>/dev/null)
  [[ ${{COMPREPLY[0]}} != *= ]] || compopt -o nospace 2>/dev/null
  return 0
}}
complete -o default -F _berm berm
""",
    "zsh": f"""\
_berm() {{
  local -a found names open whole
  found=(${{(f)"$({_ASK} "-line=${{words[1,CURRENT-1]}} $PREFIX" zsh 2>/dev/null)"}})
  names=(${{found:#*$'\\t'*}})
  found=(${{${{found:|names}}/$'\\t'/:}})
  open=(${{(M)found:#[^:]#=:*}})
  whole=(${{found:|open}})
  if (( $#found )); then
    _describe berm whole -- open -S ''
  elif (( $#names )); then
    compset -P 1 '-*=' && names=("${{(@)names#*=}}")
    compadd -a names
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
    set -g __berm_found ({_ASK} -line=(commandline -cp | string collect) fish 2>/dev/null)
    set -q __berm_found[1]
end
complete -c berm -n __berm_ask -f -a '$__berm_found'
""",
}

_PART = re.compile(r"""(\s+)|'([^']*)('?)|"((?:[^"\\]|\\.?)*)("?)|\\(.?)|([^\s'"\\]+)""", re.DOTALL)


def split_line(line: str) -> tuple[list[str], str]:
    """The words, of which the last is being typed, and the quote that is still open. `shlex` refuses such a line."""
    words, quote = [""], ""
    for part in _PART.finditer(line.lstrip()):
        space, single, single_end, double, double_end, escaped, plain = part.groups()
        quote = "'" if single_end == "" else '"' if double_end == "" else ""
        if space:
            words.append("")
        else:
            words[-1] += single or escaped or plain or re.sub(r'\\([$`"\\]|\Z)', r"\1", double or "")
    return words, quote


def for_bash(words: Iterable[str], line: str, piece: str) -> Iterator[str]:
    """bash neither filters nor quotes, and replaces only the `piece` that ends the line, such as what follows `=`."""
    typed = split_line(line)[0][-1]
    (*_, kept), quote = split_line(line.removesuffix(piece))
    return (_quoted(word[len(kept) :], quote) for word in words if word.startswith(typed))


def _quoted(text: str, quote: str) -> str:
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote == '"':
        return re.sub(r'[$`"\\]', r"\\\g<0>", text).replace("!", '"\\!"')
    return re.sub(r"[^\w.=/\x80-\U0010ffff-]", r"\\\g<0>", text)
