"""Reads which move a language model has named."""

import re
from collections.abc import Sequence

#: Only the end of a longer answer is read.
MAX_LENGTH = 8000

_THOUGHTS = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL)
_UNFINISHED_THOUGHTS = re.compile(r"<(?:think|thinking|reasoning)>.*", re.DOTALL)
_LABEL = re.compile(r"\\boxed|<answer>|\banswer is\b|\b(?:answer|choice|move|action|decision)\b[\s*_\"']{0,8}[:=]")
_LIST_ITEM = re.compile(r"(?m)^\W*\d+[.)] \W*\w")
_SENTENCE_END = re.compile(r"\n|(?<=[^\d\s][.!?])\s|(?<=\s\d\.)\s(?=[^\n]*[.!?])")
#: Numbers that are no move's: a seat's, a fraction, a percentage, or a count of things.
_OTHER_NUMBER = re.compile(
    r"player[_ ]?\d|\d{0,9}\.\d+%?|\b\d{1,9} ?(?:%|(?:more )?(?:coin|card|skull|bomb|di[ec]|point))"
)
_LEADING_NUMBER = re.compile(r"(?:(?:option|move|number|no) )?(\d{1,3})\b(?! (?:or|and) \d)")
_DENIAL = re.compile(r"\b(?:not|never|cannot|don t|won t|shouldn t|can t|instead of|rather than) (?:\w+ )?$")


def read_answer(answer: str, moves: Sequence[str]) -> int | None:
    """The index of the move that an answer names, by its words or by its number from 1. None if that is unclear.

    What follows the last label such as "Answer:" decides. Without one, the last sentence does, or else the first.
    """
    text = _UNFINISHED_THOUGHTS.sub("", _THOUGHTS.sub("", answer.casefold()))[-MAX_LENGTH:]
    *before, last = _LABEL.split(text)
    sentences = [each for each in _SENTENCE_END.split(last) if _plain(each)]
    is_list = len(_LIST_ITEM.findall(text)) > 1  # of the moves, with a word on each
    if not before and is_list and _LIST_ITEM.match(text.strip().splitlines()[-1]):
        return None
    for sentence in sentences[:1] if before else sentences[-1:] + sentences[: not is_list]:
        if named := _named_in(sentence, [_plain(move) for move in moves]):
            index, *others = named
            return None if others or not 0 <= index < len(moves) else index
    return None


def _named_in(sentence: str, moves: list[str]) -> set[int]:
    words = f" {_plain(sentence)} "
    by_words = {index for index, move in enumerate(moves) if _says(words, move)}
    by_words -= {index for index in by_words for other in by_words - {index} if moves[index] in moves[other]}
    rest = _plain(_OTHER_NUMBER.sub(" x ", sentence))
    if leading := _LEADING_NUMBER.match(rest):
        index = int(leading[1]) - 1
        label = rest[leading.end() :].strip()  # which may contradict the number
        return {index} | {other for other, move in enumerate(moves) if move == label}
    return by_words or {int(number) - 1 for number in re.findall(r"\b\d{1,3}\b", rest)}


def _says(words: str, move: str) -> bool:
    return any(not _DENIAL.search(words[: found.start() + 1][-40:]) for found in re.finditer(f" {move}(?= )", words))


def _plain(text: str) -> str:
    """Words and numbers alone, without articles."""
    return " ".join(word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in ("the", "a", "an"))
