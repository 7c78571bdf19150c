"""Users' text, such as a file's name, made safe to show."""


def printable(text: object) -> str:
    """On one line, with control characters and bytes that are not UTF-8 as escapes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def spreadsheet_text(text: str) -> str:
    """Users' text for a table's cell, marked so that a spreadsheet doesn't run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
