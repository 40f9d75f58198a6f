"""Text from users, made safe for a terminal or a log."""


def printable(text: str) -> str:
    """Control characters, line breaks and direction marks become escapes, such as `\\x1b`."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


def shortened(text: str, width: int) -> str:
    return printable(text if len(text) <= width else f"{text[: width - 3]}...")
