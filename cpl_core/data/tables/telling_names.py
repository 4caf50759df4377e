"""What a column's name says of it: that it holds ids, the grade, or one rater's grades."""

import re
from collections.abc import Iterable

from cpl_core.common.errors import quoted

LABEL_NAMES = ("label", "class", "grade", "target", "y")
_ID = r"(?i:(.*[\s_.-])?(id|uuid))|.*[a-z]I[dD]"
_SAMPLE = "item|sample|case|subject|patient|image|text|doc(ument)?"
ROW_ID = re.compile(rf"{_ID}|(?i:index|idx|row|no\.?|#|unnamed: 0)")
SAMPLE_ID = re.compile(rf"{_ID}|(?i:({_SAMPLE})[\s_.-]?(id|no|name|number)?)")

_SURE_PERSON = "rater|annotator|grader|judge|coder|labell?er|assessor|scorer"
_PERSON = f"{_SURE_PERSON}|reader|reviewer|expert|observer|examiner|worker|doctor|radiologist|pathologist"
_GRADE = "grade|rating|score|label|vote|annotation"
_INDEX = r"(?: ?\(?\d+\)?| [a-z])"
# These are for a name's `words`.
GRADES = re.compile(rf"(.* )?({_GRADE})")
WHO_RATED = re.compile(rf"(.* )?({_PERSON}|user)( ?(id|name|no))?")
CONSENSUS = re.compile(
    rf"(.* )?(consensus|majority|adjudicated|gold)( .*)?|((final|mean|median|average|avg) )?({_GRADE})"
)
_ONE_RATERS = re.compile(rf"(.* )?(({_SURE_PERSON})s?\d*( .*)?|({_PERSON}){_INDEX}( .*)?)|(({_GRADE}) )?r\d")


def words(name: str) -> str:
    """raterA and Rater_A are "rater a"."""
    return re.sub(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def stem(name: str) -> str:
    """Equal for the columns of a numbered or lettered series."""
    return re.sub(rf"{_INDEX}$", "", words(name))


def named_like_raters(names: Iterable[str]) -> list[str]:
    """The columns whose names say that each is a rater's, if there are several."""
    found = [name for name in names if _ONE_RATERS.fullmatch(words(name))]
    return found if len(found) > 1 else []


def as_labels(names: Iterable[str]) -> str:
    return " ".join(f"--label {quoted(name)}" for name in names)
