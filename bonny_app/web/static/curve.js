// Each seat's chance to win, move by move, with the reviewed seat's swings marked.

import { $, art, html, percent, svg } from "./pieces.js";
import { seatName } from "./table.js";

const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "4 6"];
const [WIDTH, HEIGHT] = [300, 110];
/** A smaller change in the chance to win gets no mark. */
export const SWING = 0.05;

/** "mistake", "luck", "choice" for another swing that a move made, or nothing. */
export function causeOf(review, move) {
  const { chances, luck, choice } = review.moves[move];
  const before = move ? review.moves[move - 1].chances[review.seat] : review.start;
  if (choice?.is_mistake) return "mistake";
  if (Math.abs(luck) >= SWING) return "luck";
  return Math.abs(chances[review.seat] - before - luck) >= SWING ? "choice" : null;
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
  const marks = moves.map(({ chances }, move) => causeOf(review, move) && mark(causeOf(review, move), x(move), y(chances[review.seat])));
  const onclick = ({ clientX }) => {
    const { left, width } = $("curve").getBoundingClientRect();
    goTo(Math.round((last * (clientX - left)) / width));
  };
  const chart = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Each seat's chance to win, move by move", onclick };
  $("curve").replaceChildren(svg("svg", chart, grid, curves, marks, svg("path", { d: `M${x(at)} 0V${HEIGHT}`, class: "now" })));

  const key = (shape, words) => html("li", {}, svg("svg", { viewBox: "0 0 24 12" }, shape), words);
  const seats = game.names.map((_, seat) => key(svg("path", { d: "M0 6H24", ...pen(seat) }), `${seatName(game, seat)} ${review ? percent(moves[at].chances[seat]) : "…"}`));
  $("legend").replaceChildren(...seats, ...["luck", "choice", "mistake"].map((cause) => key(mark(cause, 12, 6), cause)));
}
