"""Write man/ from the commands' definitions. With --check, only fail if it is out of date."""

import inspect
import sys
from pathlib import Path

import click

from sparsekit import __version__
from sparsekit.cli.main import COMMANDS, sparsekit

FOLDER = Path(__file__).resolve().parent.parent / "man"
STATUSES = {
    "0": "Success.",
    "1": "An input failed. The others were still processed.",
    "2": "Wrong usage. Nothing was written.",
}


def roff(text):
    for plain, escaped in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga"}.items():
        text = text.replace(plain, escaped)
    text = "".join(letter if letter.isascii() else f"\\[u{ord(letter):04X}]" for letter in text)
    return "\n".join(r"\&" + line if line.startswith(".") else line for line in text.splitlines())


def verbatim(text):
    return f".nf\n{roff(text)}\n.fi"


def paragraphs(text):
    """click marks a paragraph that must not be wrapped with a backspace."""
    parts = inspect.cleandoc(text).split("\n\n")
    return "\n.PP\n".join(verbatim(part[2:]) if part.startswith("\b") else roff(part) for part in parts)


def definitions(pairs):
    return "\n".join(f".TP\n\\fB{roff(term)}\\fR\n{roff(meaning)}" for term, meaning in pairs)


def summary(command):
    return " ".join(command.help.split("\n\n")[0].split())


def page(context):
    command, name = context.command, context.command_path.replace(" ", "-")
    options = filter(None, (param.get_help_record(context) for param in command.get_params(context)))
    children = {child: sparsekit.get_command(context, child) for child in COMMANDS if command is sparsekit}
    usage = " ".join(command.collect_usage_pieces(context))
    gate = {"3": "A mutual coherence was above --fail-above."} if command.name == "coherence" else {}
    sections = {
        "NAME": roff(f"{name} - {summary(command)}"),
        "SYNOPSIS": f".B {roff(context.command_path)}\n{roff(usage)}",
        "DESCRIPTION": paragraphs(command.help),
        "OPTIONS": definitions(options),
        "COMMANDS": definitions((child, summary(each)) for child, each in children.items()),
        "EXAMPLES": verbatim(command.examples),
        "EXIT STATUS": definitions((STATUSES | gate).items()),
        "SEE ALSO": roff(", ".join(f"sparsekit-{child}(1)" for child in children) or "sparsekit(1)"),
    }
    title = f'.TH {name.upper()} 1 "" "sparsekit {__version__}" "sparsekit manual"\n.ad l\n.nh\n'
    return f"{name}.1", title + "".join(f".SH {head}\n{body}\n" for head, body in sections.items() if body)


root = click.Context(sparsekit, info_name="sparsekit", **sparsekit.context_settings)
contexts = [root, *(click.Context(sparsekit.get_command(root, name), root, name) for name in COMMANDS)]
pages = dict(map(page, contexts))
if sys.argv[1:] == ["--check"]:
    if pages != {path.name: path.read_text() for path in FOLDER.glob("*.1")}:
        sys.exit("man/ is out of date: run .venv/bin/python tools/man_pages.py")
else:
    for name, text in pages.items():
        (FOLDER / name).write_text(text)
