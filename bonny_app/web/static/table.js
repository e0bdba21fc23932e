// Draws a frame. `controls` says what can be clicked; a replay has none.

import { $, art, card, die, html, icon, piece, portrait, tally } from "./pieces.js";

export const seatName = (game, seat) => (seat === game.person ? "You" : `Pirate ${seat}`);

/** The engine's words, with the table's names for seats and cards. */
export function phrase(game, words) {
  const mine = new RegExp(`^player_${game.person} (\\w+?)s `);
  const plain = words.replace(mine, `player_${game.person} $1 `);
  return plain.split(/player_(\d)/).map((part, index, parts) => {
    if (index % 2 === 0) return part.replace(/\b(swap_die|swap_all|steal_card)\b/g, (name) => art.cards[name][0]);
    const name = seatName(game, Number(part));
    const leads = index === 1 && parts[0] === "";
    return html("b", { style: { color: art.colours.seats[part] } }, name === "You" && !leads ? "you" : name);
  });
}

export function drawTable(game, frame, controls = {}) {
  const seats = frame.view.coins.map((_, seat) => (game.home + seat) % frame.view.coins.length);
  $("rivals").replaceChildren(...seats.slice(1).map((seat) => seatPanel(game, frame, seat, controls)));
  $("mine").replaceChildren(seatPanel(game, frame, game.home, controls), hand(frame, game.home, controls));
  $("prompt").replaceChildren(...phrase(game, controls.prompt ?? headline(game, frame)));
  $("throw").replaceChildren(...throwOf(frame, controls));
  $("choices").replaceChildren(...(controls.buttons ?? []));
  const discards = tally(frame.view.discard).map(([name, count]) => `${art.cards[name][0]} ×${count}`);
  $("piles").textContent = `Turn ${frame.view.turn + 1} · Deck ${frame.view.deck_size} · Discards: ${discards.join(", ") || "none"}`;
  document.querySelector("main").hidden = false;
}

export function addToLog(game, lines) {
  const told = lines.map((line) => html("li", { class: line.endsWith(": roll") ? "turn" : null }, phrase(game, line)));
  $("log").append(...told);
  $("log").scrollTop = $("log").scrollHeight;
}

function headline(game, { view, attack }) {
  if (view.phase === "over") return view.winner === null ? "Out of turns: nobody wins" : `player_${view.winner} wins the treasure!`;
  const doing = {
    before_roll: "picks up the dice",
    keep: "weighs the risk",
    bust: "rolls three skulls!",
    bomb: "takes aim",
    respond: `tries to ${attack}`,
    after_roll: "eyes the cards",
  };
  return `player_${view.active} ${doing[view.phase]}`;
}

function seatPanel(game, frame, seat, controls) {
  const { view } = frame;
  const coins = view.coins[seat];
  const aim = controls.seat?.(seat);
  const status = view.winner === seat ? "Winner" : view.shielded.includes(seat) ? "Shielded" : seat === view.active && view.phase !== "over" && "Turn";
  const dice = view.dice[seat].map((colour, slot) => {
    const { onclick, ...attributes } = controls.ownedDie?.(seat, colour, slot) ?? {};
    return die(colour, null, attributes, onclick);
  });
  return html(
    "article",
    { class: `seat${status ? " lit" : ""}`, "data-seat": seat, style: { "--seat": art.colours.seats[seat] } },
    piece(
      { class: "pirate", "data-key": `pirate-${seat}`, "aria-label": aim && `Aim at ${seatName(game, seat)}` },
      aim,
      portrait(),
      html("span", { class: "name" }, html("strong", {}, seatName(game, seat)), seat !== game.person && html("small", {}, game.names[seat])),
      html("span", { class: "purse" }, icon("coin"), html("strong", {}, coins), html("small", {}, `/${game.target}`)),
    ),
    status && html("span", { class: "status" }, status),
    html("progress", { value: coins, max: game.target, "aria-label": "Coins" }),
    html("div", { class: "belongings" }, html("div", { class: "dice" }, dice), seat !== game.home && smallHand(frame, seat)),
  );
}

function smallHand({ view, hands }, seat) {
  const size = view.hand_sizes[seat];
  if (!hands[seat]) return html("div", { class: "backs" }, icon("card"), `${size} ${size === 1 ? "card" : "cards"}`);
  const open = tally(hands[seat]).map(([name, count]) =>
    html("span", { class: "chip", title: art.cards[name][0], role: "img", "aria-label": `${count} ${art.cards[name][0]}` }, icon(name), count > 1 && count),
  );
  return html("div", { class: "backs" }, open.length ? open : "no cards");
}

function hand({ hands }, seat, controls) {
  const cards = tally(hands[seat]).map(([name, count]) => {
    const { onclick, ...attributes } = controls.card?.(name) ?? {};
    return card(name, count, attributes, onclick);
  });
  return html("div", { id: "hand" }, cards.length ? cards : html("p", {}, "No cards in hand."));
}

function throwOf({ view, log, number }, controls) {
  if (view.phase === "over") return view.winner === null ? [] : [html("div", { class: "treasure" }, [0, 1, 2].map(() => icon("coin")))];
  const isFresh = $("throw").dataset.number !== String(number) && / throws? /.test(log.at(-1) ?? "");
  $("throw").dataset.number = number;
  return view.dice[view.active].map((colour, slot) => {
    const face = view.faces?.[slot];
    const { onclick, ...attributes } = controls.thrownDie?.(slot) ?? {};
    const isKept = view.phase === "keep" && (face === "skull" || !view.thrown.includes(slot));
    const note = attributes["aria-pressed"] ? "reroll" : isKept ? "kept" : colour;
    const falls = isFresh && (view.phase !== "keep" || view.thrown.includes(slot));
    return html("figure", { class: `${isKept ? "kept" : ""} ${falls ? "falling" : ""}` }, die(colour, face, attributes, onclick), html("figcaption", {}, note));
  });
}
