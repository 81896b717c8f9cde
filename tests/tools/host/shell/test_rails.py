import pytest
from hypothesis import given
from hypothesis import strategies as st

from scopefs.tools.host import ALLOWED_COMMANDS, DENIED_COMMANDS
from scopefs.tools.host.shell import posix_syntax, powershell_syntax


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("cat a | sort -u > b 2>&1 && wc -l <b &", "cat sort wc"),
        ("A=1 B='x y' /bin/ls; X=$(date) # rm; rm", "/bin/ls date"),
        ('for f in *.csv; do echo "$f: $(wc -l < "$f")"; done', "wc echo"),
        ("for ((i=0; i<3; i++)); do echo $((i << (1 + 1))); done", "echo"),
        ("if [ -f a ]; then cat a; elif [[ a < b && (c) ]]; then :; else ls; fi", "[ cat : ls"),
        ("while IFS=, read -r a b; do ! test a; done < <(tail a)", "read test tail"),
        ("case $a in x|y) ls;; (z) cat; wc;; *) pwd ;; esac; id", "ls cat wc pwd id"),
        ("if true; then case a in\n b) ls\n ;;\n esac; fi", "true ls"),
        ("python3 - <<'E' | wc\nimport os; $(sudo)\nE\nls", "python3 wc ls"),
        ("cat > a <<-E\n\tit's $(date); sudo\n\tE\nls", "cat date ls"),
        ("python3 -c 'import os; print(\"a|b\")' \\\n  --more", "python3"),
        ("(cd a; make) || { echo `pwd` ${a:-x y;z}; }", "cd make pwd echo"),
        ("a=(one two); a+=(3); ls !(b) {c,d}; echo ${#a[@]} $#", "ls echo"),
        (r"find . \( -name a \) -exec rm {} \; | xargs -I {} -n 1 cp {} b", "find rm xargs cp"),
        ("env A=1 timeout -s KILL 5 nice -n 3 ls", "env timeout nice ls"),
        ("command -v curl; time (ls); time { id; }", "command time ls time id"),
        ("bash -ec 'ls; id'; eval \"pwd\"", "bash ls id eval pwd"),
        (r"""s"u"\do $'it\'s; ok'""", "sudo"),
        ("f() { ls; }; function g { id; }", "ls id"),
    ],
)
def test_the_programs_in_a_command_line_are_found(command, programs):
    assert posix_syntax.outline_of(command).programs == programs.split()


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("Get-Item a | Where-Object { $_.Size -gt (Get-Date) }", "get-item where-object get-date"),
        ("$a = ls 'x; y' # rm\n[int]$b=cat --level=high", "ls cat"),
        ("foreach ($a in 1..3) { if ($a) { echo $a } else { return } }", "echo"),
        ("[pscustomobject]@{ Name = 'a'; Size=1 }; switch ($a) { default { ls } }", "ls"),
        ('echo "$(whoami); rm"; & "sudo" x; ./go.ps1', "echo whoami sudo ./go.ps1"),
        ("@'\nrm; it's\n'@ | Set-Content a 2>&1", "set-content"),
    ],
)
def test_the_commands_in_powershell_are_found(command, programs):
    assert powershell_syntax.outline_of(command).programs == programs.split()


@pytest.mark.parametrize("syntax", [posix_syntax, powershell_syntax])
@given(text=st.text("ab <>()[]{}$`'\"\\;&|#=@-\n\t", max_size=40))
def test_a_program_at_the_start_is_found_whatever_follows(syntax, text):
    assert syntax.outline_of(f"sudo x; {text}").programs[0] == "sudo"


def test_ordinary_commands_pass_by_default(run, scope):
    command = "show() { printf %s $1; }; for n in 1 2; do [ $n ] && show $n; done | tr 12 ab"
    assert run(scope, command).content["stdout"] == "ab"


@pytest.mark.parametrize("command", ["sudo ls", "ls | xargs /usr/bin/CURL", "unheard-of", "$x"])
def test_a_command_that_is_denied_or_unknown_stops_all_of_the_line(run, scope, command):
    assert run(scope, f"touch a; {command}").error.code == "denied"
    assert scope.list() == []


def test_the_lists_can_be_extended_or_replaced_and_deny_wins(run, scope):
    assert not run(scope, "arch; ls", allow=[*ALLOWED_COMMANDS, "arch"]).is_error
    assert run(scope, "ls", allow=["cat"]).is_error
    assert run(scope, "ls", allow=[]).is_error
    assert run(scope, "/bin/rm a", allow=["*", "rm"], deny=[*DENIED_COMMANDS, "rm"]).is_error


@pytest.mark.parametrize(
    "command", ["ls; ls", "ls | wc", "ls > a", "ls &", "ls\nls", 'echo "$(ls)"', "echo `ls`"]
)
def test_operators_are_blocked_on_request_and_with_no_sandbox(run, scope, command):
    assert "operators" in run(scope, command, operators=False).error.message
    assert "operators" in run(scope, command, sandbox=False).error.message


def test_with_no_sandbox_quoted_operators_are_text_and_the_lists_hold(run, scope):
    assert (
        run(scope, "echo 'a|b;' \"c>d\" \\&\n", sandbox=False).content["stdout"] == "a|b; c>d &\n"
    )
    assert run(scope, "unheard-of", sandbox=False).error.code == "denied"
