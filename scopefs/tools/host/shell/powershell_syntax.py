"""Finds the operators in PowerShell, and the commands: the names that open a statement."""

import re

from scopefs.tools.host.shell.commands import Outline

_TOKEN = re.compile(
    r"""
      (?P<blank> [ \t\r]+ | `\r?\n | <\#.*?(?:\#>|\Z) | \#[^\n]* )
    | (?P<literal> @'\r?\n.*?(?:\n'@|\Z) | '[^']*'? )
    | (?P<expanded> @"\r?\n.*?(?:\n"@|\Z) | "(?:[^"`]|`.)*"? )
    | (?P<operator> [\d*]?>>?(?:&\d)? | && | \|\| | [;|&\n(){}] )
    | (?P<assignment> = )
    | (?P<word> (?: \$\{[^}]*\}? | `. | [^ \t\r\n;|&(){}>'"=] )+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_SUBEXPRESSION = re.compile(r"(?<!`)\$\(([^()]*)")
_NAME = re.compile(r"[A-Za-z_/]|\.\.?[/\\]|7z")
_KEY_OR_LABEL = re.compile(r"[ \t]*[={]")
_KEYWORDS = {
    *("begin", "break", "catch", "class", "continue", "do", "else", "elseif", "end", "enum"),
    *("exit", "filter", "finally", "for", "foreach", "function", "if", "param", "process"),
    *("return", "switch", "throw", "trap", "try", "until", "using", "while"),
}


def outline_of(command: str) -> Outline:
    outline = Outline()
    text = command.strip()
    opens_statement, is_assignable, previous = True, False, ""
    for token in _TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0]
        if kind == "blank":
            continue
        if kind == "operator":
            outline.operators.append(word)
        elif kind == "expanded":
            for inner in _SUBEXPRESSION.findall(word):
                outline.operators.append("$(")
                outline.programs += outline_of(inner).programs
        elif previous.lower() in ("function", "filter"):
            outline.functions.update((word, word.lower()))
        if previous == "&" and kind in ("literal", "expanded"):
            outline.programs.append(word.strip("'\""))
        elif opens_statement and _is_command(token):
            outline.programs.append(word.replace("`", "").lower())
        follows_variable = is_assignable and kind == "assignment"
        is_assignable = word.startswith(("$", "[")) or (opens_statement and kind == "word")
        opens_statement = follows_variable or (kind == "operator" and word[-1] in ";|&\n({")
        previous = word
    return outline


def _is_command(token: re.Match[str]) -> bool:
    if token.lastgroup != "word" or token[0].lower() in _KEYWORDS or not _NAME.match(token[0]):
        return False
    return "-" in token[0] or not _KEY_OR_LABEL.match(token.string, token.end())
