"""Guard rails on what a command line names. An interpreter gets past them: they are no boundary."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from posixpath import basename

from scopefs.tools.arguments import shorten
from scopefs.vfs.errors import Denied

_BUILT_IN = """
    . : [[] alias break builtin cd command continue declare echo eval exec exit export false getopts
    hash kill let local mapfile popd printf pushd pwd read readarray readonly return set shift shopt
    compgen dirs disown help jobs source test times trap true type typeset ulimit umask unalias
    unset wait
"""
_FILES = """
    basename chmod cp dd df dirname du file find install link ln ls mkdir mkfifo mktemp mv readlink
    chgrp chown pathchk realpath rename rm rmdir rsync shred stat sync touch tree truncate unlink
"""
_TEXT = """
    ag awk base32 base64 bc cat cksum cmp column comm csplit csv* cut dc diff diff3 dos2unix egrep
    envsubst expand expr factor fd fgrep fmt fold gawk grep head hexdump iconv join jq less look
    mawk md5sum mlr more nl numfmt od paste patch pr rev rg sdiff sed seq sha*sum shuf sort split
    strings tac tail tee tr tsort unexpand uniq unix2dos wc xmllint xsltproc xxd yes yq
    b2sum basenc col datamash gpg hd in2csv openssl sponge sum uuidgen xmlstarlet
"""
_ARCHIVES = """
    7z 7za bunzip2 bzcat bzip2 cpio gunzip gzip tar unxz unzip unzstd xz* zcat zgrep zip* zstd*
    brotli bsdtar bzgrep jar lz4 lzma pigz unlzma unrar zcmp zdiff
"""
_DOCUMENTS = """
    convert dot exiftool ffmpeg ffprobe gnuplot gs identify latexmk libreoffice magick mogrify
    pandoc pdf* qpdf soffice tesseract xelatex
"""
_BUILDING = """
    ar as c++ cargo cc clang* cmake g++ gcc git go gofmt javac ld make mypy ninja nm npm npx objdump
    pip pip3* pytest ruff rustc tsc uv autoconf automake bison black eslint flake8 flex gradle isort
    ldd meson mvn pkg-config pnpm prettier pylint ranlib readelf shellcheck strip yarn
"""
_INTERPRETERS = """
    bash bun dash deno dotnet duckdb ipython* java julia jupyter* lua* node nodejs perl php pwsh
    python* r rscript ruby sh sqlite3 tclsh zsh
"""
_SYSTEM = """
    cal date env free getconf hostname id locale nice nohup nproc printenv ps setsid sleep stdbuf
    arch clear flock getent groups lscpu pgrep time timeout tput tty uname uptime whereis which
    whoami xargs
"""
_POWERSHELL = """
    add-* clear-* compare-* compress-* convert*-* copy-* expand-* export-* foreach-* format-* get-*
    group-* import-* join-* measure-* move-* new-* out-* pop-* push-* read-* remove-* rename-*
    resolve-* select-* set-* sort-* split-* start-* tee-* test-* wait-* where-* write-*
    copy del dir fl ft gc gci gi group measure move ni select sls where
"""
_MADE_BY_COMMANDS = "./* /scope/* /tmp/*"

ALLOWED_COMMANDS = tuple(
    name
    for group in (
        *(_BUILT_IN, _FILES, _TEXT, _ARCHIVES, _DOCUMENTS, _BUILDING, _INTERPRETERS, _SYSTEM),
        *(_POWERSHELL, _MADE_BY_COMMANDS),
    )
    for name in group.split()
)
DENIED_COMMANDS = (
    *("sudo", "su", "doas", "pkexec", "passwd", "chroot", "nsenter", "unshare", "bwrap"),
    *("mount", "umount", "mkfs*", "fdisk", "shutdown", "reboot", "halt", "poweroff", "systemctl"),
    *("crontab", "killall", "pkill", "docker", "podman", "kubectl"),
    *("curl", "wget", "ssh", "scp", "sftp", "ftp", "telnet", "nc", "ncat", "socat"),
    *("invoke-webrequest", "invoke-restmethod", "iwr", "irm", "*-computer"),
)


@dataclass
class Outline:
    """What a command line is made of, as far as that can be told without running it."""

    programs: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    operators: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rails:
    allow: tuple[str, ...]
    deny: tuple[str, ...]
    operators: bool

    def check(self, outline: Outline) -> None:
        if outline.operators and not self.operators:
            raise Denied(
                f"Shell operators such as {outline.operators[0]!r} are not allowed here, so "
                "nothing ran. Give one command at a time, and quote its arguments."
            )
        for program in dict.fromkeys(outline.programs):
            is_allowed = program in outline.functions or _matches(program, self.allow)
            if not is_allowed or _matches(program, self.deny):
                raise Denied(
                    f"The command `{shorten(program)}` is not allowed here, so nothing ran. "
                    "Use another program, and spell out its name."
                )


def _matches(program: str, patterns: Iterable[str]) -> bool:
    """By name or by path, in any letter case."""
    path = f"./{program}" if "/" in program and not program.startswith(("/", "./")) else program
    spellings = path.lower(), basename(path).lower()
    return any(fnmatchcase(text, pattern.lower()) for pattern in patterns for text in spellings)
