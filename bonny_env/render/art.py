"""The game's look, as plain shapes in a square of 100, so that pictures and the browser draw the same ones."""

import math
from typing import Any

#: ("disc", x, y, radius), ("ring", x, y, radius, width), ("shape", points) or ("line", points, width),
#: followed by "ink", or by "hole" for the colour behind it.
Shape = tuple[Any, ...]

DIE_COLOURS = {"green": "#1f8a55", "black": "#22262d", "red": "#c23a30"}
SEAT_COLOURS = ("#f2c14e", "#6cc5e8", "#f58f7c", "#b9a2f2", "#8fd694")


def _arc(start: float, stop: float, radius: float = 32) -> list[tuple[float, float]]:
    angles = (math.radians(start + (stop - start) * step / 16) for step in range(17))
    return [(round(50 + radius * math.cos(angle), 1), round(50 + radius * math.sin(angle), 1)) for angle in angles]


def _box(left: float, top: float, right: float, bottom: float, paint: str = "ink") -> Shape:
    return ("shape", [(left, top), (right, top), (right, bottom), (left, bottom)], paint)


_STAR = [
    (round(50 + radius * math.sin(point * math.pi / 5), 1), round(51 - radius * math.cos(point * math.pi / 5), 1))
    for point, radius in enumerate((21, 9) * 5)
]
_SKULL: list[Shape] = [
    ("disc", 50, 42, 32, "ink"),
    _box(32, 60, 68, 88),
    ("disc", 37, 45, 9, "hole"),
    ("disc", 63, 45, 9, "hole"),
    ("shape", [(50, 55), (56, 67), (44, 67)], "hole"),
    _box(41, 76, 45, 89, "hole"),
    _box(55, 76, 59, 89, "hole"),
]
_TRADE: list[Shape] = [
    ("line", [(22, 62), (66, 62)], 7, "ink"),
    ("shape", [(64, 51), (82, 62), (64, 73)], "ink"),
    ("line", [(34, 83), (78, 83)], 7, "ink"),
    ("shape", [(36, 72), (18, 83), (36, 94)], "ink"),
]

#: For each face and each card. The `coin` face and the `coin` card look alike.
ICONS: dict[str, list[Shape]] = {
    "coin": [("disc", 50, 50, 38, "ink"), ("ring", 50, 50, 30, 3, "hole"), ("shape", _STAR, "hole")],
    "card": [_box(25, 13, 75, 87), ("shape", [(50, 30), (65, 50), (50, 70), (35, 50)], "hole")],
    "bomb": [
        ("disc", 44, 60, 29, "ink"),
        ("line", [(56, 42), (66, 30)], 15, "ink"),
        ("line", [(66, 30), (72, 20), (80, 17)], 4, "ink"),
        ("shape", [(84, 3), (87, 12), (96, 15), (87, 18), (84, 27), (81, 18), (72, 15), (81, 12)], "ink"),
        ("disc", 33, 51, 6, "hole"),
    ],
    "skull": _SKULL,
    "skulls": _SKULL,
    "swap_die": [_box(32, 8, 68, 44), ("disc", 50, 26, 6, "hole"), *_TRADE],
    "swap_all": [*(_box(x, y, x + 18, y + 18) for x in (30, 52) for y in (5, 27)), *_TRADE],
    "steal_card": [
        _box(48, 14, 92, 84),
        ("shape", [(70, 32), (82, 49), (70, 66), (58, 49)], "hole"),
        ("line", [(22, 50), (42, 50)], 9, "ink"),
        ("shape", [(25, 33), (4, 50), (25, 67)], "ink"),
    ],
    "rotate": [("line", _arc(20, 310), 10, "ink"), ("shape", [(88, 44), (56, 39), (82, 13)], "ink")],
    "forbidden": [("ring", 50, 50, 34, 11, "ink"), ("line", [(26, 26), (74, 74)], 11, "ink")],
}
