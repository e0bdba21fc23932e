// The review of one seat: its totals, its costliest moves, and its luckiest and unluckiest.

import { spendGesture } from "./gestures.js";
import { $, html, percent } from "./pieces.js";
import { phrase } from "./table.js";

const SWINGS_SHOWN = 5;
/** Less would print as 0.0 points. */
const LEAST_LUCK = 0.0005;
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

/** On the move that led to this frame, and on a mistake that was made in it. */
export function verdictOn(game, move) {
  const { luck, choice } = game.review?.moves[move] ?? {};
  const next = game.review?.moves[move + 1];
  const verdict = ({ cost, best_words, best_chance }) =>
    `A mistake, ${points(-cost)} points: better to ${best_words}, for a chance of ${percent(best_chance)} as far as the seat could see.`;
  const told = game.frames[move].log.filter((line) => !line.startsWith("Turn ")).at(move ? 0 : -1) ?? "";
  const lucky = Math.abs(luck) >= LEAST_LUCK ? `Luck for player_${game.home}: ${points(luck)} points.` : "";
  const parts = next?.choice?.is_mistake
    ? [lucky && told, lucky, `Here player_${game.home} chose to ${next.words}.`, verdict(next.choice)]
    : [told, choice && (choice.is_mistake ? verdict(choice) : "No clear mistake."), lucky];
  return parts.filter(Boolean).join(" ");
}

export function drawReview(game, goTo) {
  const { review, error, done } = game;
  const title = html("h2", {}, phrase(game, `Review for player_${game.home}`));
  if (error) return $("review").replaceChildren(title, html("p", {}, `Sorry: ${error}.`));
  if (!review) return $("review").replaceChildren(title, html("progress", { value: done, "aria-label": "Reviewing" }), html("p", {}, `Weighing every move: ${percent(done)}`));

  const total = (label, figure) => [html("dt", {}, label), html("dd", {}, figure)];
  const totals = [
    total("Chance at the start", `${(100 * review.start).toFixed(1)}%`),
    total("Luck of dice and cards", points(review.luck)),
    total("This seat's play", points(review.own_play)),
    total("The rivals' play", points(review.rivals_play)),
    review.ending_effect ? total("The early end", points(review.ending_effect)) : [],
    total("At the end", `${(100 * review.result).toFixed(1)}%`),
  ];
  const show = (position) => {
    const before = scrollY;
    goTo(position);
    $("felt").scrollIntoView({ block: "nearest" });
    if (scrollY !== before) spendGesture();
  };
  const entry = (move, position, figure, words) =>
    html("li", {}, html("button", { onclick: () => show(position) }, html("b", {}, points(figure)), html("span", {}, phrase(game, `Move ${move.move}: ${words}`))));
  const largest = (moves, size) => moves.toSorted((a, b) => size(b) - size(a));
  const mistakes = largest(review.moves.filter((move) => move.choice?.is_mistake), (move) => move.choice.cost);
  const swings = largest(review.moves.filter((move) => Math.abs(move.luck) >= LEAST_LUCK), (move) => Math.abs(move.luck)).slice(0, SWINGS_SHOWN);
  const list = (id, heading, items) => (items.length ? [html("h3", {}, heading), html("ol", { id }, items)] : []);
  const method = [
    "Figures are points of the chance to win.",
    game.areHandsOpen ? "The curve sees all hands. A choice is judged only on what its seat could see." : "All rest on what this seat could see.",
    review.judged_by === "playouts" && "The networks' values do not hold under these rules, so the figures come from games that a bot plays out. They are rougher.",
  ];
  const hidden = !game.areHandsOpen && "With hands hidden, a card that a rival draws is no luck yet: it counts as the rivals' play, once it is used";
  const notes = [review.ending, hidden, review.invalid_rate !== null && `This seat gave no legal answer at ${percent(review.invalid_rate)} of its choices`];
  $("review").replaceChildren(
    title,
    ...notes.filter(Boolean).map((note) => html("p", {}, phrase(game, `${note}.`))),
    html("dl", {}, totals),
    ...list("mistakes", `Mistakes, by playouts: ${points(-review.cost)} in all`, mistakes.map((move) => entry(move, move.move - 1, -move.choice.cost, `${move.words}. Better: ${move.choice.best_words}.`))),
    ...list("swings", "Biggest luck", swings.map((move) => entry(move, move.move, move.luck, move.move ? game.frames[move.move].log[0] : move.words))),
    html("small", {}, method.filter(Boolean).join(" ")),
  );
}
