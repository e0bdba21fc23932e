"""Reads which move a language model has chosen. Asking again is cheap, so whatever leaves a doubt is no answer.

An answer is a move's number or its exact words. It stands alone, after the label "Answer:", or in a JSON object.
"""

import contextlib
import json
import re
from collections.abc import Sequence

#: A longer reply, without its thoughts, is not read.
MAX_LENGTH = 100_000

_THOUGHTS = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL)
_UNFINISHED_THOUGHTS = re.compile(r"<(?:think|thinking|reasoning)>")
_MARKUP = re.compile(r"```(?:json)?|</answer>|[*`$#]")
#: It must begin a line or a sentence, so that "Wrong answer:" is no label.
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] ))[ >_]{0,9}(?:(?:so|therefore),? )?(?:(?:my|the) )?(?:final )?answer(?: is\b:?|_{0,2} ?[:=])"
    r"|\\boxed|<answer>",
    re.MULTILINE,
)
#: These introduce an answer only at the start of a reply that holds nothing else.
_INTRODUCTION = re.compile(r"\A(?:(?:move|choice|action|decision) ?[:=]|i (?:choose|pick|will)(?: to)?\b|i'll\b)")
_NUMBER = re.compile(r"""[\s_"'(\[{]*(?:(?:option|move|number) )?(\d{1,9})[_"')\]}]*""")
_AFTER_A_NUMBER = re.compile(r"\s*\Z| *\n|[.:!]? +(?:\(|because\b|[-\u2013\u2014] )|[.:!](?:\s|\Z)|(?<=\)) ")
_COUNTS = re.compile(
    r"\d+(?:\.\d+)?%|\b(?:\d+|one|two|three|four) (?:more )?(?:coins?|cards?|skulls?|bombs?|dic?e|points?)\b"
)
_OTHER_NUMBERS = re.compile(r"\b(?:one|two|three|four|five|six|first|second|third|fourth|fifth|last|other)\b")
_FILLERS = {"the", "a", "an", "and", "die", "dice", "to", "of", "for", "from", "with"}
_JSON_KEYS = {"answer", "move", "move_number", "choice", "action"}


def read_answer(reply: str, moves: Sequence[str]) -> int | None:
    """The index of the move that a reply gives by its number from 1 or by its words. None if there is any doubt."""
    numbers = _numbers_given(reply, moves)
    number = numbers.pop() if len(numbers) == 1 else None
    return number - 1 if number is not None and 1 <= number <= len(moves) else None


def what_is_wrong(reply: str, moves: Sequence[str]) -> str:
    """With a reply that `read_answer` does not read. It follows the words "Your last reply"."""
    numbers = _numbers_given(reply, moves)
    if not _without_thoughts(reply):
        return "was empty, or was cut off before its answer"
    if not numbers:
        return 'had no line that begins with "Answer:"'
    if None in numbers or len(numbers) > 1:
        return "did not give one move alone as its answer"
    return f"gave the number {numbers.pop()}, which no legal move has"


def _numbers_given(reply: str, moves: Sequence[str]) -> set[int | None]:
    """One for each answer in the reply, with None for one that is unclear."""
    text = _without_thoughts(reply)
    if len(text) > MAX_LENGTH:
        return {None}
    if (fields := _json_fields(text)) is not None:
        return {_alone(str(value), moves) for key, value in fields if key in _JSON_KEYS}
    if labelled := _LABEL.split(text)[1:]:
        return {_labelled(each.strip(), moves) for each in labelled if each.strip()} or {None}
    number = _alone(_INTRODUCTION.sub("", text), moves)
    return set() if number is None else {number}


def _without_thoughts(reply: str) -> str:
    text = _THOUGHTS.sub("", reply.casefold())
    return "" if _UNFINISHED_THOUGHTS.search(text) else _MARKUP.sub("", text).replace("\r", "").strip()


def _json_fields(text: str) -> list[tuple[str, object]] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if text.startswith("{"):
            return list(json.loads(text, object_pairs_hook=list))
    return None


def _alone(text: str, moves: Sequence[str]) -> int | None:
    """A number, a move's words or both, and then at most a remark in brackets."""
    found = _NUMBER.match(text)
    if found is None:
        return _by_words(text, moves)
    number, rest = int(found[1]), text[found.end() :]
    is_plain = not rest.strip(" \n.!") or _by_words(rest, moves) == number
    return number if is_plain or _by_words(re.sub(r"\([^()]*\)\W*\Z", "", rest), moves) == number else None


def _labelled(text: str, moves: Sequence[str]) -> int | None:
    """An answer on the first line. Whole sentences may follow it, if they point to no other move."""
    line, _, remark = text.partition("\n")
    number = _alone(line, moves)
    if number is None and (found := _NUMBER.match(text)) and _AFTER_A_NUMBER.match(text, found.end()):
        number, remark = int(found[1]), text[found.end() :]
    if number is None or not remark.strip() or not 1 <= number <= len(moves):
        return number
    own, prose = set(_words(moves[number - 1])), _COUNTS.sub(" ", remark)
    others = {word for move in moves for word in _words(move)} - own
    points_elsewhere = _OTHER_NUMBERS.search(prose) or any(
        word in others or (word.isdecimal() and word not in {str(number), *own}) for word in _words(prose)
    )
    is_whole = "\n" not in text or remark.rstrip().endswith((".", "!", ")"))
    return number if is_whole and not points_elsewhere else None


def _by_words(text: str, moves: Sequence[str]) -> int | None:
    numbers = [number for number, move in enumerate(moves, 1) if _words(move) == _words(text)]
    return numbers[0] if len(numbers) == 1 and "?" not in text else None


def _words(text: str) -> list[str]:
    """Without fillers. A seat is one word, however it is spelled."""
    joined = re.sub(r"player[_ ](?=\d)", "player", text.casefold())
    return [word for word in re.findall(r"[^\W_]+", joined) if word not in _FILLERS]
