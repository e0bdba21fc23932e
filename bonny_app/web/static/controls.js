// Turns the legal moves, and what has been picked so far, into things to click.

import { art, html, percent } from "./pieces.js";

export const nothingPicked = () => ({ slots: [], card: null, give: null });

/** `send(move)` plays a move, and `pick(changes)` redraws with more of one picked. */
export function controlsFor(frame, picked, send, pick) {
  const { legal, view } = frame;
  const find = (wanted) => legal.find((move) => Object.entries(wanted).every(([key, value]) => String(move[key]) === String(value)));
  const play = (wanted) => find(wanted) && (() => send(find(wanted)));
  const button = (key, label, onclick, kind = "") =>
    html("button", { "data-key": key, class: kind, onclick, disabled: onclick ? null : "" }, label);

  function card(name) {
    const moves = legal.filter((move) => move.card === name);
    if (!moves.length) return {};
    const needsMore = moves.length > 1 || moves[0].target !== null;
    const choose = () => pick({ card: picked.card === name ? null : name, give: null });
    return { "data-key": `card-${name}`, "aria-pressed": needsMore ? picked.card === name : null, onclick: needsMore ? choose : () => send(moves[0]) };
  }

  function ownedDie(seat, colour, slot) {
    const key = { "data-key": `die-${seat}-${slot}` };
    if (seat === 0) return { ...key, "aria-pressed": picked.give === slot, onclick: () => pick({ give: slot }) };
    return { ...key, onclick: picked.give !== null && play({ target: seat, give: view.dice[0][picked.give], take: colour }) };
  }

  function thrownDie(slot) {
    if (!legal.some((move) => move.slots.includes(slot))) return {};
    const isPicked = picked.slots.includes(slot);
    const slots = isPicked ? picked.slots.filter((each) => each !== slot) : [...picked.slots, slot].sort();
    return { "data-key": `throw-${slot}`, "aria-pressed": isPicked, onclick: () => pick({ slots }) };
  }

  if (picked.card) {
    const cancel = button("cancel", "Cancel", () => pick(nothingPicked()), "quiet");
    if (picked.card === "swap_die") {
      const prompt = picked.give === null ? "Pick one of your dice to give away" : "Now pick the rival's die that you want";
      return { card, ownedDie, prompt, buttons: [cancel] };
    }
    if (picked.card === "rotate") {
      const ways = [["rotate_next", view.coins.length - 1], ["rotate_previous", 1]];
      const buttons = ways.map(([kind, giver]) =>
        button(kind, `${kind === "rotate_next" ? "Onward" : "Back"}: take Pirate ${giver}'s`, play({ kind }), "primary"),
      );
      return { card, prompt: "Which way do the dice go?", buttons: [...buttons, cancel] };
    }
    const seat = (target) => play({ card: picked.card, target });
    return { card, seat, prompt: `${art.cards[picked.card][0]}: pick a pirate`, buttons: [cancel] };
  }

  const orCard = legal.length > 1;
  const pass = (label) => [button("pass", label, play({ kind: "pass" }), "primary")];
  switch (view.phase) {
    case "before_roll":
      return { card, prompt: `Your turn: roll${orCard ? ", or play a card first" : ""}`, buttons: [button("roll", "Roll the dice", play({ kind: "roll" }), "primary")] };
    case "keep": {
      const reroll = picked.slots.length && find({ kind: "reroll", slots: picked.slots });
      const label = reroll ? `Reroll ${picked.slots.length} · ${percent(reroll.risk)} to bust` : "Reroll";
      const advice = picked.slots.length && !reroll ? "The rules do not allow that reroll: pick other dice" : "Pick dice to reroll, or stop";
      const buttons = [button("stop", "Stop and collect", play({ kind: "stop" }), reroll ? "" : "primary"), button("reroll", label, reroll ? () => send(reroll) : null, reroll ? "primary" : "")];
      return { thrownDie, prompt: orCard ? advice : "No die can be rerolled", buttons };
    }
    case "bust":
      return { card, prompt: `Three skulls!${orCard ? " Your Skulls card can save you" : ""}`, buttons: pass("Accept the bust") };
    case "bomb":
      return { seat: (target) => play({ target }), prompt: `Pick a pirate to bomb${view.bombs > 1 ? ` (${view.bombs} bombs)` : ""}` };
    case "respond":
      return { card, prompt: `player_${view.active} tries to ${frame.attack}. Play Forbidden?`, buttons: pass("Allow it") };
    default:
      return { card, prompt: "Play a card, or end your turn", buttons: pass("End turn") };
  }
}
