// Each seat's chance to win, move by move, with the reviewed seat's swings marked.

import { $, art, html, percent, svg } from "./pieces.js";
import { seatName } from "./table.js";

const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "4 6"];
const [WIDTH, HEIGHT] = [300, 110];
/** A smaller change in the chance to win, as a part of the fair share, gets no mark. */
const SWING = 0.1;
/** A click this near to a mark, in pixels, goes to it. */
const SNAP_PX = 14;

/** Each is at a move's position: before a mistake, and after luck or another choice that made a swing. */
function marksOf(review) {
  const least = SWING / review.names.length;
  return review.moves.flatMap(({ chances, luck, choice }, move) => {
    const before = move ? review.moves[move - 1].chances[review.seat] : review.start;
    const isEnding = review.ending && move === review.moves.length - 1;
    const isChoice = !choice?.is_mistake && !isEnding && Math.abs(chances[review.seat] - before - luck) >= least;
    const swing = Math.abs(luck) >= least ? "luck" : isChoice && "choice";
    return [choice?.is_mistake && { cause: "mistake", move: move - 1 }, swing && { cause: swing, move }].filter(Boolean);
  });
}

function mark(cause, x, y) {
  if (cause === "luck") return svg("circle", { class: cause, cx: x, cy: y, r: 2.8 });
  return svg("path", { class: cause, d: cause === "mistake" ? `M${x} ${y + 5}l-5-9h10z` : `M${x - 3} ${y - 3}h6v6h-6z` });
}

export function drawCurve(game, at, goTo) {
  const { review } = game;
  const last = Math.max(1, game.frames.length - 1);
  const x = (move) => (WIDTH * move) / last;
  const y = (chance) => HEIGHT * (1 - chance);
  const pen = (seat) => ({ fill: "none", stroke: art.colours.seats[seat], "stroke-width": seat === game.home ? 2 : 1, "stroke-dasharray": DASHES[seat] });
  const grid = [0, 0.5, 1].map((level) => [svg("path", { d: `M0 ${y(level)}H${WIDTH}`, class: "grid" }), svg("text", { x: 2, y: y(level) + (level ? 9 : -2) }, percent(level))]);
  const moves = review?.moves ?? [];
  const curves = review && game.names.map((_, seat) => svg("polyline", { ...pen(seat), points: moves.map(({ chances }, move) => [x(move), y(chances[seat])]).join(" ") }));
  const spots = (review ? marksOf(review) : []).map((spot) => ({ ...spot, x: x(spot.move), y: y(moves[spot.move].chances[review.seat]) }));
  const marks = spots.toSorted((a, b) => (a.cause === "mistake") - (b.cause === "mistake")).map((spot) => mark(spot.cause, spot.x, spot.y));
  const onclick = ({ clientX, clientY }) => {
    const { left, top, width } = $("curve").getBoundingClientRect();
    const distance = (spot) => Math.hypot(left + (spot.x * width) / WIDTH - clientX, top + (spot.y * width) / WIDTH - clientY);
    const [nearest] = spots.filter((spot) => distance(spot) <= SNAP_PX).toSorted((a, b) => distance(a) - distance(b));
    goTo(nearest?.move ?? Math.round((last * (clientX - left)) / width));
  };
  const chart = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Each seat's chance to win, move by move", onclick };
  $("curve").replaceChildren(svg("svg", chart, grid, curves, marks, svg("path", { d: `M${x(at)} 0V${HEIGHT}`, class: "now" })));

  const key = (shape, words) => html("li", {}, svg("svg", { viewBox: "0 0 24 12" }, shape), words);
  const seats = game.names.map((_, seat) => key(svg("path", { d: "M0 6H24", ...pen(seat) }), `${seatName(game, seat)} ${review ? percent(moves[at].chances[seat]) : "…"}`));
  $("legend").replaceChildren(...seats, ...["luck", "choice", "mistake"].map((cause) => key(mark(cause, 12, 6), cause)));
}
