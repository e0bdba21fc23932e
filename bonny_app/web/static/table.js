// Draws a frame. `controls` says what can be clicked; a replay has none.

import { $, art, card, die, html, icon, portrait, tally } from "./pieces.js";

export const seatName = (game, seat) => (seat === game.person ? "You" : `Pirate ${seat}`);

/** The server's words, with the table's names for seats and cards. */
export function phrase(game, words) {
  const titled = words.replace(/\bplay (coin|skulls|forbidden)\b/g, (_, name) => `play ${art.cards[name][0]}`);
  return titled.split(/player_(\d)/).map((part, index, parts) => {
    if (index % 2 === 0) return part;
    const name = seatName(game, Number(part));
    const leads = index === 1 && /^(Turn \d+: |Move \d+: )?$/.test(parts[0]);
    return html("b", { style: { color: art.colours.seats[part] } }, name === "You" && !leads ? "you" : name);
  });
}

export function drawTable(game, frame, controls = {}) {
  const { view } = frame;
  const seats = view.coins.map((_, seat) => (game.home + seat) % view.coins.length);
  const latest = view.to_act === game.person && view.phase === "keep" ? [] : frame.log.filter((line) => !line.startsWith("Turn ")).slice(-2);
  $("rivals").replaceChildren(...seats.slice(1).map((seat) => seatPanel(game, frame, seat)));
  $("mine").replaceChildren(seatPanel(game, frame, game.home), hand(frame, game.home, controls));
  $("prompt").replaceChildren(...phrase(game, controls.prompt ?? frame.headline));
  $("remark").replaceChildren(...(controls.remark ? [controls.remark] : latest).flatMap((line) => phrase(game, `${line} `)));
  $("throw").replaceChildren(...(controls.centre ?? throwOf(frame, controls)));
  $("throw").classList.toggle("spare", Boolean(controls.hidesDice));
  $("choices").replaceChildren(...(controls.buttons ?? []));
  const discards = tally(view.discard).map(([name, count]) => `${art.cards[name][0]} ×${count}`);
  $("piles").textContent = `Turn ${frame.turn} · Deck ${view.deck_size} · Discards: ${discards.join(", ") || "none"}`;
  document.querySelector("main").hidden = false;
}

export function addToLog(game, lines) {
  const told = document.createDocumentFragment();
  for (const line of lines) told.append(html("li", { class: line.startsWith("Turn ") ? "turn" : null }, phrase(game, line)));
  $("log").append(told);
  $("log").scrollTop = $("log").scrollHeight;
}

function seatPanel(game, frame, seat) {
  const { view } = frame;
  const coins = view.coins[seat];
  const status = view.winner === seat ? "Winner" : view.shielded.includes(seat) ? "Shielded" : seat === view.active && view.phase !== "over" && "Turn";
  const dice = view.dice[seat].map((colour) => die(colour, null));
  const habit = frame.revealed?.[seat] ?? game.habits[seat];
  return html(
    "article",
    { class: `seat${status ? " lit" : ""}`, "data-seat": seat, style: { "--seat": art.colours.seats[seat] } },
    html(
      "div",
      { class: "pirate" },
      portrait(),
      html("span", { class: "name" }, html("strong", {}, seatName(game, seat)), seat !== game.person && html("small", { title: game.names[seat] }, game.names[seat])),
      html("span", { class: "purse" }, icon("coin"), html("strong", {}, coins), html("small", {}, `/${game.target}`)),
    ),
    status && html("span", { class: "status" }, status),
    habit && html("small", { class: "habit" }, habit),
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
  const isFresh = $("throw").dataset.number !== String(number) && /rolled /.test(log[0] ?? "");
  $("throw").dataset.number = number;
  return view.dice[view.active].map((colour, slot) => {
    const face = view.faces?.[slot];
    const { onclick, ...attributes } = controls.thrownDie?.(slot) ?? {};
    const isKept = view.phase === "keep" && (face === "skull" || !view.thrown.includes(slot));
    const note = attributes["aria-pressed"] ? "reroll" : isKept ? "locked" : colour;
    const falls = isFresh && (view.phase !== "keep" || view.thrown.includes(slot));
    return html("figure", { class: `${isKept ? "kept" : ""} ${falls ? "falling" : ""}` }, die(colour, face, attributes, onclick), html("figcaption", {}, note));
  });
}
