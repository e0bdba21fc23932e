"""Draws the table. Like the text form, it works from a view, so it cannot show a hidden card."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from bonny_env.components import seat_name
from bonny_env.render import art, text
from bonny_env.support import Json

WIDTH, ROW, TOP, BOTTOM = 768, 80, 52, 44
SEA, PANEL, LIT, PAPER, INK, DIM = "#0e2433", "#173a4f", "#21526f", "#f4e7c8", "#2b2118", "#a9c1cf"
#: Shapes are drawn this many times too large and scaled down, which smooths their edges.
_ZOOM = 4
#: Names that fit under a card.
_SHORT = {"swap_die": "one die", "steal_card": "steal", "swap_all": "all dice", "forbidden": "forbid"}


def draw(
    view: Json,
    hands: Sequence[list[str] | None],
    target_coins: int,
    names: Sequence[str] = (),
    caption: str = "",
) -> Image.Image:
    """`hands` has None for each hand that is hidden. The size depends on the number of seats alone."""
    image = Image.new("RGB", (WIDTH, TOP + ROW * len(hands) + BOTTOM), SEA)
    pen = ImageDraw.Draw(image)
    _write(pen, (16, 26), f"Turn {text.turn_number(view)}.  {text.headline(view)}", 18, PAPER, WIDTH - 32)
    for seat, hand in enumerate(hands):
        top, colour = TOP + ROW * seat, art.SEAT_COLOURS[seat]
        is_lit = seat == (view["active"] if view["winner"] is None else view["winner"])
        pen.rounded_rectangle(
            (8, top, WIDTH - 8, top + ROW - 8), 10, LIT if is_lit else PANEL, colour if is_lit else None, 2
        )
        name = seat_name(seat) + (f"  {names[seat]}" if names and names[seat] != seat_name(seat) else "")
        _write(pen, (22, top + 22), name, 16, colour, 206)
        pen.rounded_rectangle((22, top + 44, 172, top + 56), 6, SEA)
        if view["coins"][seat]:
            pen.rounded_rectangle(
                (22, top + 44, 22 + max(12, 150 * view["coins"][seat] // target_coins), top + 56), 6, colour
            )
        _write(pen, (180, top + 50), f"{view['coins'][seat]}/{target_coins}", 16, PAPER, 60)
        for slot, die in enumerate(view["dice"][seat]):
            face = view["faces"][slot] if view["faces"] and seat == view["active"] else None
            _paste(image, _tile(face, art.DIE_COLOURS[die], "white", 46, 46), 240 + 52 * slot, top + 7)
            is_reserved = face and view["thrown"] and slot not in view["thrown"]
            pen.text((263 + 52 * slot, top + 62), "kept" if is_reserved else die, DIM, _font(11), "mm")
        _draw_hand(image, pen, hand, view["hand_sizes"][seat], top + 7)
    footer = caption or f"Deck: {view['deck_size']}.  Discards: {text.tally(view['discard'])}"
    _write(pen, (16, image.height - 24), footer, 14, DIM, WIDTH - 32)
    return image


def _draw_hand(image: Image.Image, pen: ImageDraw.ImageDraw, hand: list[str] | None, size: int, top: int) -> None:
    piles: dict[Any, int] = Counter(hand) if hand is not None else {None: size} if size else {}
    for place, (card, count) in enumerate(piles.items()):
        left = 460 + 42 * place
        _paste(
            image, _tile(card, PAPER, INK, 36, 46) if card else _tile("card", "#5b2a35", "#8a4552", 36, 46), left, top
        )
        pen.text((left + 18, top + 55), _SHORT.get(card, card or ""), DIM, _font(10), "mm")
        if count > 1:
            pen.ellipse((left + 24, top - 5, left + 41, top + 12), SEA)
            pen.text((left + 33, top + 4), str(count), PAPER, _font(12), "mm")


@functools.cache
def _tile(icon: str | None, colour: str, ink: str, width: int, height: int) -> Image.Image:
    tile = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
    pen, scale = ImageDraw.Draw(tile), 0.8 * width * _ZOOM / 100
    pen.rounded_rectangle((0, 0, tile.width - 1, tile.height - 1), 8 * _ZOOM, colour, "#8497a3", _ZOOM)

    def at(x: float, y: float) -> tuple[float, float]:
        return tile.width / 2 + (x - 50) * scale, tile.height / 2 + (y - 50) * scale

    for kind, *numbers, paint in art.ICONS[icon] if icon else []:
        fill = ink if paint == "ink" else colour
        if kind == "shape":
            pen.polygon([at(*point) for point in numbers[0]], fill)
        elif kind == "line":
            pen.line([at(*point) for point in numbers[0]], fill, round(numbers[1] * scale), "curve")
        else:
            x, y, radius, thickness = [*numbers, 0][:4]
            radius += thickness / 2
            box = (*at(x - radius, y - radius), *at(x + radius, y + radius))
            pen.ellipse(box, None if thickness else fill, fill, round(thickness * scale))
    return tile.resize((width, height), Image.Resampling.LANCZOS)


def _paste(image: Image.Image, tile: Image.Image, left: int, top: int) -> None:
    image.paste(tile, (left, top), tile)


def _write(pen: ImageDraw.ImageDraw, where: tuple[int, int], words: str, size: int, colour: str, room: int) -> None:
    words = " ".join(words[:300].splitlines())
    while _font(size).getlength(words) > room:
        words = words[:-4] + "..."
    pen.text(where, words, colour, _font(size), "lm")


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
