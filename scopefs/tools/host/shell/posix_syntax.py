"""Finds the programs and operators in a command line for sh or bash.

It leaves what it cannot follow to the shell, so that an unusual command is never refused for that.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile
from posixpath import basename

from scopefs.tools.host.shell.commands import Outline

_BLANK = re.compile(r"(?:[ \t]+|\\\n|#[^\n]*)*")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|>>|>\||[<>]&|<>|[<>](?!\())|&>>?")
_SEPARATOR = re.compile(r";;&?|;&|&&|\|[|&]?|[;&\n()]")
_FUNCTION = re.compile(r"(?:function[ \t]+([\w:.-]+)(?:[ \t]*\(\))?|([\w:.-]+)[ \t]*\([ \t]*\))")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"`$\\]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'?|\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)
_TEST = re.compile(r"\[\[\s")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_LEADS_ON = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"}
_SHELLS = {"sh", "bash", "dash"}
_WRAPPERS = {
    **dict.fromkeys(("builtin", "command", "eval", "nohup", "setsid"), ""),
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "stdbuf": "ioe",
    "time": "fo",
    "timeout": "ks",
    "xargs": "adEILnPs",
}
"""Programs that run their arguments, with those of their options that take a value."""


def outline_of(command: str) -> Outline:
    outline = Outline()
    _Scanner(command.strip(), outline).commands()
    return outline


class _Scanner:
    def __init__(self, text: str, outline: Outline) -> None:
        self._text = text
        self._outline = outline
        self._at = 0
        self._documents: list[tuple[str, bool]] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _sees(self, *texts: str) -> bool:
        return self._text.startswith(texts, self._at)

    @property
    def _has_more(self) -> bool:
        return self._at < len(self._text)

    def commands(self, *, nested: bool = False) -> None:
        """Up to the end or, if `nested`, to the bracket that closes it."""
        in_pattern = False  # Of a `case`, where words are no commands and `)` closes nothing.
        while self._has_more:
            words = self._words()
            if words[:1] == ["case"]:
                in_pattern = "esac" not in words
            elif words[:1] == ["esac"]:
                in_pattern = False
            elif not in_pattern and words[:1] not in (["for"], ["select"]):
                self._note(list(dropwhile(_ASSIGNMENT.match, words)))
            if not (match := self._take(_SEPARATOR)):
                continue
            self._outline.operators.append(separator := match[0])
            if separator == "\n":
                self._here_documents()
            elif in_pattern:
                in_pattern = separator != ")"
            elif separator == "(":
                self.commands(nested=True)
            elif separator == ")" and nested:
                return
            else:
                in_pattern = separator.startswith((";;", ";&"))

    def _words(self) -> list[str]:
        """One simple command, without its redirections and the keywords that lead up to it."""
        words: list[str] = []
        while self._take(_BLANK) and self._has_more:
            if redirection := self._take(_REDIRECTION):
                self._redirect(redirection[0])
            elif self._sees("(("):
                self._arithmetic()
                words = []
            elif not words and self._take(_TEST):
                self._expansions(until="]]")
            elif not words and (function := self._take(_FUNCTION)):
                self._outline.functions.add(function[1] or function[2])
            elif _SEPARATOR.match(self._text, self._at):
                break
            elif (word := self._word()) not in _LEADS_ON or words not in ([], ["time"]):
                words.append(word)
        return words

    def _redirect(self, operator: str) -> None:
        self._outline.operators.append(operator)
        self._take(_BLANK)
        start = self._at
        target = self._word()
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            self._documents.append((target, self._text[start : self._at] == target))

    def _here_documents(self) -> None:
        for delimiter, is_expanded in self._documents:
            last_line = re.compile(rf"^\t*{re.escape(delimiter)}$|\Z", re.MULTILINE)
            end = last_line.search(self._text, self._at)
            assert end is not None
            if is_expanded:
                _Scanner(self._text[self._at : end.start()], self._outline)._expansions()
            self._at = end.end()
        self._documents.clear()

    def _word(self) -> str:
        """Without its quotes. A substitution stands as `$`."""
        parts: list[str] = []
        while self._has_more:
            if plain := self._take(_PLAIN):
                parts.append(plain[0])
            elif quoted := self._take(_SINGLE_QUOTED):
                parts.append(quoted[1] or quoted[2] or "")
            elif self._sees('"'):
                self._at += 1
                parts.append(self._expansions(until='"'))
            elif self._sees("<(", ">("):
                parts.append(self._substitution())
            elif self._sees("(") and parts and parts[-1][-1:] in tuple("=@!+*?"):
                self._expansions(until=")")  # An array, or an extended glob.
            elif self._sees("$", "`", "\\"):
                parts.append(self._piece())
            else:
                break
        return "".join(parts)

    def _expansions(self, until: str | None = None) -> str:
        """Text in which only substitutions run anything."""
        parts = []
        while self._has_more and not (until and self._sees(until)):
            parts.append(self._piece())
        self._at += len(until or "")
        return "".join(parts)

    def _piece(self) -> str:
        if self._sees("$(("):
            self._at += 1
            self._arithmetic()
        elif self._sees("$("):
            self._substitution()
        elif self._sees("${"):
            self._at += len("${")
            self._expansions(until="}")
        elif backquoted := self._take(_BACKQUOTED):
            self._outline.operators.append("`")
            _Scanner(backquoted[1].replace("\\`", "`"), self._outline).commands()
        else:
            escaped = self._sees("\\")
            self._at += 1 + escaped
            letter = self._text[self._at - 1 : self._at]
            return "" if escaped and letter == "\n" else letter
        return "$"

    def _substitution(self) -> str:
        self._outline.operators.append(self._text[self._at : self._at + 2])
        self._at += 2
        self.commands(nested=True)
        return "$"

    def _arithmetic(self) -> None:
        self._outline.operators.append("((")
        depth = 0
        while self._has_more:
            depth += {"(": 1, ")": -1}.get(self._piece(), 0)
            if not depth:
                return

    def _note(self, words: Sequence[str]) -> None:
        """The program, and those that it is told to run."""
        if not words:
            return
        self._outline.programs.append(words[0])
        name, arguments = basename(words[0]), words[1:]
        if name == "eval" and len(arguments) == 1:
            _Scanner(arguments[0], self._outline).commands()
        elif name in _WRAPPERS and not (name == "command" and {"-v", "-V"} & set(arguments[:1])):
            self._note(_wrapped(arguments, _WRAPPERS[name]))
        for index, word in enumerate(arguments[:-1], start=1):
            if name == "find" and word in ("-exec", "-execdir"):
                self._outline.programs.append(arguments[index])
            elif name in _SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", word):
                _Scanner(arguments[index], self._outline).commands()


def _wrapped(arguments: Sequence[str], with_values: str) -> Sequence[str]:
    is_value = False
    for index, word in enumerate(arguments):
        if not (is_value or re.match(r"[-\d$]", word) or _ASSIGNMENT.match(word)):
            return arguments[index:]
        is_value = len(word) == 2 and word[0] == "-" and word[1] in with_values
    return ()
