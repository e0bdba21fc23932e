"""A reply is read as the move that it chose, or not at all."""

import functools
import json

import pytest
from hypothesis import given, settings, strategies as st

from bonny_agents.policies.language.answers import read_answer, what_is_wrong
from bonny_env import Rules
from tests.table import quick_one_in, random_game

MOVES = ["stop", "reroll the green die", "reroll the red die", "reroll the green and red dice"]
PLAIN = [
    *("{n}", " {n}.\n", "**{n}**", "({n})", "Option {n}", "I choose {n}", "Move: {n}", "{words}", "{WORDS}!"),
    *("Answer: {n}", "ANSWER = {n}.", "**Answer:** {n}", "**Final answer**: {n}", "Answer:\n\n{n}", "Answer: {words}"),
    *("The answer is {n}.", "{n}. {words}", "Answer: {n} ({words})", "Answer: {n}. {words} (gain 1 coin)"),
    *("I will {words}.", "$\\boxed{{{n}}}$", "<answer>{n}</answer>", '```json\n{{"move": {n}}}\n```'),
    *("- Answer: {n}", '"Answer: {n}"', "### Answer\n{n}\n---", "Final Answer: The final answer is $\\boxed{{{n}}}$"),
    *("**Final Answer**\n\\[\n\\boxed{{\\text{{{n}}}}}\n\\]", "### Final Answer:\nIt is safest.\n\nAnswer: {n}"),
    *("It is safest.\r\n\r\nAnswer: {n}\r\n", "Answer: {n}\nIt is safest.\nAnswer: {n}", "\\[ \\boxed{{{n}}} \\]"),
]
#: Reasoning that names another move.
ASIDES = [
    *("Second-best move: {n}", "Reason for this choice: if I {words} now I get one coin.", "Move: {n}", "{n}"),
    *("{n}. {words}", "I could {words}.", "Option {n} is worse.", "Wrong answer: {n}", "Do not {words}!", "{words}"),
    *("For option {n}, the chance is", "If I were ahead, the answer is {n}.", 'Not "Answer: {n}".', "Choice = {n}"),
    *("Answer: {n} would be timid.", "It is too early to {words}", "<think>Answer: {n}</think>", "- {n}: {words}"),
]


@functools.cache
def tables():
    """The different lists of moves that one game offers."""
    offered = (tuple(map(game.describe, game.legal_actions())) for game in random_game(Rules(4), 1))
    return [list(moves) for moves in dict.fromkeys(offered) if len(moves) > 1]


def filled(layout, index, moves):
    return layout.format(n=index + 1, words=moves[index], WORDS=moves[index].upper())


@pytest.mark.parametrize("layout", quick_one_in(4, PLAIN))
def test_a_plain_answer_is_read_at_the_first_try(layout):
    for moves in tables():
        replies, effects = [filled(layout, index, moves) for index in range(len(moves))], ["gain 1 coin"] * len(moves)
        assert [read_answer(reply, moves, effects) for reply in replies] == [*range(len(moves))]


@settings(max_examples=1500)
@given(st.data())
@pytest.mark.slow
def test_an_answer_among_other_moves_is_read_as_itself_or_asked_for_again(data):
    moves = data.draw(st.sampled_from(tables()))
    chosen, other = data.draw(st.permutations(range(len(moves))))[:2]
    asides = st.lists(st.sampled_from(ASIDES).map(lambda aside: filled(aside, other, moves)), max_size=3)
    before, after, gap = data.draw(asides), data.draw(asides), data.draw(st.sampled_from(["\n", "\n\n", " ", ". "]))
    after = [each for each in after if "<think>" not in each]  # thoughts come first, and all before their end is one
    reply = gap.join([*before, filled(data.draw(st.sampled_from(PLAIN)), chosen, moves), *after])
    assert read_answer(reply, moves) in (chosen, None)
    assert read_answer(json.dumps({"why": gap.join(after), "move_number": chosen + 1}), moves) == chosen


@given(st.data())
def test_reasoning_that_ends_with_the_answers_line_is_read(data):
    asides = [each for each in ASIDES if not each.startswith("Answer:")]
    reasoning = [filled(each, 0, MOVES) for each in data.draw(st.lists(st.sampled_from(asides), max_size=5))]
    assert read_answer("\n".join([*reasoning, "Answer: 3"]), MOVES) == 2


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ('{"move_number": 3, "reasoning": "stop is too passive"}', 3),
        ("Answer: reroll the green die and the red die", 4),
        ("Two skulls show, so I play safe. Answer: 1", 1),
        ("<think>Answer: 1. No, wait.</think>\nReroll red die", 3),
        ("Answer: 3\nSecond-best move: 1", None),
        ("Answer: 3\nReason for this choice: if I stop now I get one coin", None),
        ("Answer: I choose 3 because it is too early to stop", None),
        ("Answer: 1\nWait, that is wrong.\nAnswer: 4", None),
        ("Answer: 1\nNo, the third is better.", None),
        ("Answer: 1\nBut let me think about", None),
        ("Answer: 2. Reroll the red die", None),
        ("Answer: 4 (reroll the green die)", None),
        ("Answer: 4\nActually, I will reroll only the green die.", None),
        ("Answer: 3 reroll the red die (no, 1)", None),
        ("Answer: 1\nNo, that is too passive, I should throw again.", None),
        ("The answer is 1 (if I were ahead).\nI am behind, so I gamble.", None),
        ('{"move": 1, "move": 2}', None),
        ('{"move": 1, "best_move": 3}', None),
        ("First, how many skulls are locked? The answer is 2.", None),
        ("Answer:\n1. Stop: this would give me one coin, which is", None),
        *((each, None) for each in ("", "7", "0", "-1", "1.5", "1?", "1 or 2", "<think>1", "Do not stop", "stop?")),
        *((f"Answer: {each}", None) for each in ("-1", "2, 3", "2 or 3", "2.5", "2/3", "2-3", "2 3", "pass", "")),
        ("Error: rate limit exceeded, retry in 2 seconds", None),
        ("For option 2, the chance is", None),
        ("1. Stop is too passive.", None),
        pytest.param("9" * 99_000, None, id="long"),
        pytest.param("answer: 1 " + " " * 90_000 + "(" * 9000, 1, id="spaces"),
    ],
)
def test_replies_as_models_write_them(reply, number):
    assert read_answer(reply, MOVES) == (number and number - 1)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [("", "empty"), ("<think>If I", "cut off"), ("Hm.", "no line"), ("Answer: 2, 3", "one move"), ("9", "number 9")],
)
def test_it_says_what_was_wrong(reply, fault):
    assert fault in what_is_wrong(reply, MOVES)
