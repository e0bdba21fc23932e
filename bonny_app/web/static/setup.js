// The new-game form.

import { spendGesture } from "./gestures.js";
import { $, die, html } from "./pieces.js";
import { openGame } from "./play.js";
import { complain, request } from "./server.js";

const chosenOpponents = () => [...$("opponents").querySelectorAll("select")].map((select) => select.value);

export function prepareForm(setup) {
  $("emblem").append(die("green", "coin"), die("black", "card"), die("black", "bomb"), die("red", "skull"));
  $("target").textContent = setup.target;
  $("seats").append(...Object.keys(setup.tables).map((seats) => html("option", {}, seats)));
  $("seats").value = setup.players;
  $("seats").onchange = () => listOpponents(setup);
  listOpponents(setup);
  $("setup").onsubmit = start;
}

function listOpponents({ tables, strengths }) {
  const chosen = chosenOpponents();
  const offered = tables[$("seats").value];
  const rows = Array.from({ length: $("seats").value - 1 }, (_, index) => {
    const select = html("select", {}, offered.map((name) => html("option", { value: name }, name)));
    const strength = html("small", {});
    select.onchange = () => (strength.textContent = strengths[select.value]);
    select.value = offered.includes(chosen[index]) ? chosen[index] : offered[0];
    select.onchange();
    return html("label", {}, `Pirate ${index + 1}`, select, strength);
  });
  $("opponents").replaceChildren(...rows);
}

async function start(event) {
  event.preventDefault();
  spendGesture();
  $("setup").inert = true;
  const started = await request("games", { opponents: chosenOpponents() }).catch(complain);
  $("setup").inert = false;
  if (!started) return;
  history.pushState(null, "", `#${started.id}`);
  $("setup").hidden = true;
  $("new").hidden = false;
  await openGame(started);
}
