"""Reads which move a language model has chosen. Asking again is cheap, so whatever leaves a doubt is no answer.

An answer is a move's number, its exact words, or both. It is the whole reply, or ends the reply after the label
"Answer:", or stands in a JSON object. Prose after it could take it back, and is never interpreted.
"""

import contextlib
import json
import re
from collections.abc import Sequence

#: A longer reply, without its thoughts, is not read.
MAX_LENGTH = 100_000

_THOUGHTS = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL)
_UNFINISHED_THOUGHTS = re.compile(r"<(?:think|thinking|reasoning)>")
_MARKUP = re.compile(r"```(?:json)?|</answer>|\\text\b|\\[\[\]()]|[*`$#\r]")
#: It must begin a line or a sentence, so that "Wrong answer:" is no label, nor the answer to some other question.
_LABEL = re.compile(
    r"(?:^|(?<=[.!] ))[ >_\"-]{0,9}(?:(?:so|therefore),? )?(?:(?:my|the) )?(?:final )?answer"
    r"(?: is\b:?|_{0,2} ?[:=\uff1a]|$)"
    r"|\\boxed|<answer>",
    re.MULTILINE,
)
#: These introduce an answer only at the start of a reply that holds nothing else.
_INTRODUCTION = re.compile(r"\A(?:(?:move|choice|action|decision) ?[:=]|i (?:choose|pick|will)(?: to)?\b|i'll\b)")
_NUMBER = re.compile(r"""[\s_"'(\[{]*(?:(?:option|move|number) )?(\d{1,9})\b""")
_FILLERS = {"the", "a", "an", "and", "die", "dice", "to", "of", "for", "from", "with"}
_JSON_KEYS = {"answer", "final_answer", "move", "move_number", "choice", "action"}


def read_answer(reply: str, moves: Sequence[str], effects: Sequence[str] = ()) -> int | None:
    """The index of the move that a reply gives, or None if there is any doubt.

    Moves are numbered from 1. A move's words may be followed by its effect, as in the prompt.
    """
    numbers = _numbers_given(reply, moves, effects)
    number = numbers.pop() if len(numbers) == 1 else None
    return number - 1 if number is not None and 1 <= number <= len(moves) else None


def what_is_wrong(reply: str, moves: Sequence[str], effects: Sequence[str] = ()) -> str:
    """With a reply that `read_answer` does not read. It follows the words "Your last reply"."""
    numbers = _numbers_given(reply, moves, effects)
    if not _without_thoughts(reply):
        return "was empty, or was cut off before its answer"
    if not numbers:
        return 'had no line that begins with "Answer:"'
    if None in numbers or len(numbers) > 1:
        return "did not end with one move alone as its answer"
    return f"gave the number {numbers.pop()}, which no legal move has"


def _numbers_given(reply: str, moves: Sequence[str], effects: Sequence[str]) -> set[int | None]:
    """One for each answer in the reply, with None for one that is unclear."""
    text = _without_thoughts(reply)
    if len(text) > MAX_LENGTH:
        return {None}
    numbers = {_words(move): number for number, move in enumerate(moves, 1)}
    numbers |= {_words(" ".join(both)): number for number, both in enumerate(zip(moves, effects, strict=False), 1)}
    if (fields := _json_fields(text)) is not None:
        given = {_number_in(str(value), numbers) for key, value in fields if key in _JSON_KEYS}
        others = {_number_in(str(value), numbers) for key, value in fields if _JSON_KEYS & set(key.split("_"))}
        return given and given | (others - {None})
    if labelled := _LABEL.split(text)[1:]:
        *earlier, last = labelled
        first_lines = [each.strip().partition("\n")[0] for each in earlier]
        tentative = {
            int(found[1]) if (found := _NUMBER.match(each)) else numbers.get(_words(each)) for each in first_lines
        }
        return {_number_in(last, numbers)} | (tentative - {None})
    return {_number_in(_INTRODUCTION.sub("", text), numbers)} - {None}


def _without_thoughts(reply: str) -> str:
    text = _THOUGHTS.sub("", reply.casefold())
    return "" if _UNFINISHED_THOUGHTS.search(text) else _MARKUP.sub("", text).strip()


def _json_fields(text: str) -> list[tuple[str, object]] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if text.startswith("{"):
            return list(json.loads(text, object_pairs_hook=list))
    return None


def _number_in(answer: str, numbers: dict[tuple[str, ...], int]) -> int | None:
    """None if the answer holds anything else. `numbers` has each move's number by its words."""
    found = _NUMBER.match(answer)
    if "?" in answer:
        return None
    if found is None:
        return numbers.get(_words(answer))
    number, rest = int(found[1]), answer[found.end() :]
    return number if not re.search(r"[^\W_]", rest) or numbers.get(_words(rest)) == number else None


def _words(text: str) -> tuple[str, ...]:
    """Without fillers. A seat is one word, however it is spelled."""
    joined = re.sub(r"player[_ ](?=\d)", "player", text.casefold())
    return tuple(word for word in re.findall(r"[^\W_]+", joined) if word not in _FILLERS)
