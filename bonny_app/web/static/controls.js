// Turns the legal moves, and what has been picked so far, into things to click. A move is made only by a
// button that says what it costs or pays.

import { art, die, html, percent } from "./pieces.js";
import { phrase, seatName } from "./table.js";

export const nothingPicked = () => ({ slots: [], card: null, target: null, give: null, take: null, remark: null });

/** `send(move)` plays a move, and `pick(changes)` redraws with more of one picked. `hinted` is a move, or null. */
export function controlsFor(game, frame, picked, hinted, send, pick) {
  const { legal, view, refusals } = frame;
  const all = (wanted) => legal.filter((move) => Object.entries(wanted).every(([key, value]) => String(move[key]) === String(value)));
  const star = (isHinted) => ({ "data-hinted": isHinted ? "" : null });
  const button = (key, label, effect, onclick, attributes = {}) =>
    html("button", { "data-key": key, onclick, ...attributes }, html("strong", {}, label), effect && html("small", {}, phrase(game, effect)));
  const offer = (move, label, kind = "", effect = move.effect) => {
    const isHinted = hinted?.action === move.action || (move.card === "rotate" && hinted?.card === "rotate" && hinted.effect === move.effect);
    return button(move.kind + (move.target ?? ""), label, effect, () => send(move), { class: kind, ...star(isHinted) });
  };
  const offerAll = (wanted, label, kind) => all(wanted).map((move) => offer(move, label, kind));
  const cancel = button("cancel", "Cancel", null, () => pick(nothingPicked()), { class: "quiet" });

  function card(name) {
    const isPlayable = !refusals[name];
    const remark = `${art.cards[name][1]} ${refusals[name]}`;
    const onclick = () => pick(isPlayable ? { ...nothingPicked(), card: picked.card === name ? null : name } : { remark });
    const looks = isPlayable ? { "aria-pressed": picked.card === name } : { "data-refused": "" };
    return { "data-key": `card-${name}`, ...looks, ...star(hinted?.card === name), onclick };
  }

  function thrownDie(slot) {
    const key = `throw-${slot}`;
    if (!legal.some((move) => move.slots.includes(slot)))
      return { "data-key": key, "data-refused": "", onclick: () => pick({ remark: refusals[slot] }) };
    const isPicked = picked.slots.includes(slot);
    const slots = isPicked ? picked.slots.filter((each) => each !== slot) : [...picked.slots, slot].sort();
    return { "data-key": key, "aria-pressed": isPicked, ...star(hinted?.slots.includes(slot)), onclick: () => pick({ slots }) };
  }

  function aiming(moves, verb) {
    const buttons = moves.map((move) => offer(move, `${verb} ${seatName(game, move.target)}`));
    return { buttons, hidesDice: moves.length > 2 };
  }

  function trading() {
    const target = picked.target ?? (view.coins.length === 2 ? 1 : null);
    if (target === null) {
      const rival = (dice, seat) =>
        button(`rival-${seat}`, seatName(game, seat), dice.join(", "), () => pick({ target: seat }), star(hinted?.card === "swap_die" && hinted.target === seat));
      return { prompt: "Swap a die with whom?", buttons: view.dice.map(rival).slice(1), hidesDice: true };
    }
    const isHinted = hinted?.card === "swap_die" && hinted.target === target;
    const row = (side, label, seat) => {
      const dice = [...new Set(view.dice[seat])].map((colour) => {
        const attributes = { "data-key": `${side}-${colour}`, "aria-pressed": picked[side] === colour, "aria-label": `${label} a ${colour} die` };
        return die(colour, null, { ...attributes, ...star(isHinted && hinted[side] === colour) }, () => pick({ [side]: colour }));
      });
      return html("div", { class: "trade" }, html("span", {}, label), dice);
    };
    return {
      prompt: `Swap a die with player_${target}`,
      remark: `Skulls in six sides: ${Object.entries(art.sides).map(([colour, sides]) => `${colour} ${sides.at(-1)}`).join(", ")}. Rules shows all sides.`,
      centre: [row("give", "Give", 0), row("take", "Get", target)],
      buttons: picked.give && picked.take ? offerAll({ target, give: picked.give, take: picked.take }, "Swap", "primary") : [],
    };
  }

  function playingCard() {
    const [title, remark] = art.cards[picked.card];
    const moves = all({ card: picked.card });
    if (picked.card === "swap_die") return trading();
    if (moves[0].target !== null) return { prompt: `${title}: from whom?`, remark, ...aiming(moves, "From") };
    const distinct = moves.filter((move, index) => index === moves.findIndex((other) => other.effect === move.effect));
    return { prompt: `Play ${title}?`, remark, buttons: distinct.map((move) => offer(move, `Play ${title}`, "primary")) };
  }

  function keeping() {
    const [reroll] = picked.slots.length ? all({ kind: "reroll", slots: picked.slots }) : [];
    const explain = () => pick({ remark: refusals[picked.slots] ?? "Pick the dice to reroll first." });
    const again = reroll
      ? offer(reroll, `Reroll: ${percent(reroll.risk)} to bust`, "primary")
      : button("reroll", "Reroll", "pick the dice first", explain, { "data-refused": "" });
    const buttons = [...offerAll({ kind: "stop" }, "Stop and collect", reroll ? "" : "primary"), legal.length > 1 && again];
    const prompt = legal.length > 1 ? "Pick dice to reroll, or stop" : "No die can be rerolled";
    return { thrownDie, prompt, remark: refusals[legal.length > 1 ? picked.slots : view.thrown], buttons };
  }

  function inPhase() {
    const canPlay = legal.length > 1;
    switch (view.phase) {
      case "before_roll":
        return { prompt: `Your turn: roll${canPlay ? ", or play a card first" : ""}`, buttons: offerAll({ kind: "roll" }, "Roll the dice", "primary") };
      case "keep":
        return keeping();
      case "bust": {
        const buttons = [...offerAll({ kind: "skulls" }, "Play Skulls", "primary"), ...offerAll({ kind: "pass" }, "Accept the bust", canPlay ? "" : "primary")];
        return { remark: refusals.skulls, buttons };
      }
      case "bomb":
        return { prompt: `Aim a bomb${view.bombs > 1 ? ` (${view.bombs} left)` : ""}`, ...aiming(legal, "Bomb") };
      case "respond":
        return { buttons: [...offerAll({ kind: "forbidden" }, "Play Forbidden", "primary"), ...offerAll({ kind: "pass" }, "Allow it")] };
      default:
        return { prompt: "Play a card, or end your turn", buttons: offerAll({ kind: "pass" }, "End turn", "primary") };
    }
  }

  const controls = picked.card ? playingCard() : inPhase();
  return { ...controls, card, remark: picked.remark ?? controls.remark, buttons: [...controls.buttons, picked.card && cancel].filter(Boolean) };
}
