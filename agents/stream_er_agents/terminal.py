"""Text from records, made safe to show."""


def printable(text: str) -> str:
    """Control characters, line breaks and direction marks become escapes, such as `\\x1b`."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )
