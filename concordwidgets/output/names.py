"""Long names in little room, for figures and for the workbench."""

import re
from collections import Counter
from collections.abc import Iterable

LETTERS_IN_NAME = 36
# A number, or a run of letters up to the next capital; each with the separators that follow it.
_WORD = re.compile(r"(?:\d+(?:[.,]\d+)*|[A-Z]*[^\W\d_A-Z]{1,16}|[A-Z]{1,16})[\W_]*|[\W_]+")
_GAP = re.compile(r"[ _.-]?…+")
_WIDENING = 4  # letters, by which the room grows for names that still look alike


def shorten(name: object, room: int = LETTERS_IN_NAME) -> str:
    """Put a name on one line, without its middle if it has more than `room` letters."""
    text = " ".join(str(name).split())
    if len(text) <= room:
        return text
    tail = (room - 1) // 2
    return f"{text[: room - 1 - tail]}…{text[-tail:]}"


def shorten_names(names: Iterable[object], room: int = LETTERS_IN_NAME) -> list[str]:
    """Shorten names to about `room` letters, keeping what tells them apart.

    The words that most of the names share go first. So give all the names of a panel, also
    where only some will be shown.
    """
    texts = [" ".join(str(name).split()) for name in names]
    if all(len(text) <= room for text in texts):
        return texts
    words = {text: _WORD.findall(text) for text in texts}
    shared = Counter(word for each in words.values() for word in set(each))
    short: dict[str, str] = {}
    alike = list(words)
    while alike:
        short |= {text: _drop_shared_words(words[text], shared, room) for text in alike}
        uses = Counter(short.values())
        alike = [text for text in short if uses[short[text]] > 1 and short[text] != text]
        room += _WIDENING
    return [short[text] for text in texts]


def _drop_shared_words(words: list[str], shared: Counter[str], room: int) -> str:
    kept, text = list(words), "".join(words)
    commonest_first = sorted(range(len(words)), key=lambda place: (-shared[words[place]], -place))
    for place in commonest_first[:-1]:
        if len(text) <= room or shared[words[place]] == 1:
            break
        kept[place] = "…"
        text = _GAP.sub("…", "".join(kept))
    return shorten(text, room)
