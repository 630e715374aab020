"""What a person's name may be, wherever it is typed. It becomes a folder's name on any system, and gives the id."""

import hashlib
import re
import unicodedata
from functools import lru_cache

from edge_app.core.matching.matcher import Person
from edge_app.errors import BadInput

MAX_LETTERS = 60  # of four bytes each, these still fit a file name

# What systems and photo programs leave among photos.
_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "__macosx", "$recycle.bin", "#recycle"}
_CLUTTER |= {"system volume information", "lost+found"}
_SIDECARS = (".aae", ".xmp", ".json", ".ini", ".pp3", ".dop", ":zone.identifier")
# "Bin" alone is not among them, since it is a given name too.
_BINS = {"trash", "recycle bin", "recently deleted", "deleted items", "papierkorb", "corbeille", "papelera", "cestino"}
_DATE = r"(19|20)\d\d([-_. ]\d\d){0,2}"
_YEAR_OF_AN_EXPORT = r"(photos|fotos?|foto's) (from|von|del?|uit) (19|20)\d\d"
_WINDOWS_DEVICE = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("`\u00b4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)
_BLANKS = "\u034f\u115f\u1160\u2800\u3164\uffa0"  # they show nothing, though Unicode counts them as letters or marks
_SHAPERS = "[\u200c\u200d\ufe00-\ufe0f]"  # invisible too, but Persian and emoji are drawn wrongly without them


def person_named(text: str) -> Person:
    """The id that a name gives a new person. It depends on no system's way of storing accents."""
    written = " ".join(unicodedata.normalize("NFC", text).split())
    if not appearance(written) or any(unicodedata.category(letter) in ("Cs", "Cc") for letter in written):
        raise BadInput(f"{text[:MAX_LETTERS]!r} is not a name; use letters that can be printed")
    letters = unicodedata.normalize("NFKD", written.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", letters))[:40].rstrip("-")
    digest = hashlib.sha256(written.encode()).hexdigest()
    return Person(f"{slug}-{digest[:4]}" if slug else f"person-{digest[:8]}", _visible(written))


def checked_name(text: str) -> str:
    """A typed name as it is to be kept. Raises BadInput unless a new person's folder can have it."""
    name = person_named(text).name
    if len(name) > MAX_LETTERS or re.search(r'[/\\:*?"<>|]|^[_.]|\.$', name):
        rule = f'up to {MAX_LETTERS} letters, none of / \\ : * ? " < > |, no _ first, and no dot at either end'
        raise BadInput(f"A name is also a folder's name: {rule}")
    if is_clutter(name) or why_nobody(name) or re.fullmatch(_WINDOWS_DEVICE, name_key(name)):
        raise BadInput(f"A name is also a folder's name, and {name} means something else there; add a word to it")
    return name


def appearance(name: str) -> str:
    """The same for two names that a reader could not tell apart."""
    plain = re.sub(_SHAPERS, "", _visible(name)).translate(_PLAIN_MARKS)
    return " ".join(unicodedata.normalize("NFKC", plain).split())


def name_key(name: str) -> str:
    """The same for two names that mean one person: capitals do not count either."""
    return appearance(name).casefold()


def is_clutter(file_name: str) -> bool:
    """A hidden file, a sidecar or the like, which is passed over without a word."""
    return file_name.startswith(".") or file_name.lower() in _CLUTTER or file_name.lower().endswith(_SIDECARS)


def is_bin(folder_name: str) -> bool:
    return name_key(folder_name) in _BINS


def is_of_an_export(folder_name: str) -> bool:
    """Google's Takeout sorts photos by year and by album, and never by person."""
    return bool(re.fullmatch(f"takeout|google (ph|f)otos|{_YEAR_OF_AN_EXPORT}", name_key(folder_name)))


def why_nobody(folder_name: str) -> str:
    """Why a folder of this name is no person's, or nothing."""
    if is_bin(folder_name):
        return "a bin of deleted photos"
    if is_of_an_export(folder_name):
        return "part of a photo export"
    return "a date, not a name" if re.fullmatch(_DATE, name_key(folder_name)) else ""


@lru_cache(4096)  # the review page asks about every folder's name, every second
def _visible(text: str) -> str:
    kept = (c for c in text if re.match(_SHAPERS, c) or not (c in _BLANKS or unicodedata.category(c) == "Cf"))
    return " ".join(unicodedata.normalize("NFC", "".join(kept)).split())
