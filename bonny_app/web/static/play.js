// A game against the server's policies. Its id is in the address, so a reload, or another tab, finds it.

import { controlsFor, nothingPicked } from "./controls.js";
import { $, complain, die, html, percent, request } from "./pieces.js";
import { addToLog, drawTable, phrase } from "./table.js";

let game = null;
let frame = null;
let picked = nothingPicked();
let isMyMove = false;

export async function startPlaying(setup) {
  prepareForm(setup);
  $("new").onclick = () => (location.hash = "");
  $("hints").onchange = draw;
  addEventListener("hashchange", resume);
  addEventListener("keydown", (event) => event.key === "Escape" && isMyMove && pick(nothingPicked()));
  await resume();
}

function prepareForm(setup) {
  const listOpponents = () => {
    const chosen = [...$("opponents").querySelectorAll("select")].map((select) => select.value);
    const rows = Array.from({ length: $("seats").value - 1 }, (_, index) => {
      const options = setup.offered.map((name) => html("option", { value: name, selected: name === chosen[index] ? "" : null }, name));
      return html("label", {}, `Pirate ${index + 1}`, html("select", {}, options));
    });
    $("opponents").replaceChildren(...rows);
  };
  $("emblem").append(die("green", "coin"), die("black", "card"), die("black", "bomb"), die("red", "skull"));
  $("target").textContent = setup.target;
  $("seats").value = setup.players;
  $("seats").onchange = listOpponents;
  listOpponents();
  $("setup").onsubmit = async (event) => {
    event.preventDefault();
    const opponents = [...$("opponents").querySelectorAll("select")].map((select) => select.value);
    const started = await request("games", { opponents }).catch(complain);
    if (!started) return;
    history.pushState(null, "", `#${started.id}`);
    await open(started);
  };
}

async function resume() {
  const id = location.hash.slice(1);
  const found = id && (await request(`games/${encodeURIComponent(id)}`).catch(complain));
  if (found) return open(found);
  game = null;
  document.querySelector("main").hidden = true;
  $("setup").hidden = false;
  document.body.dataset.state = "setup";
}

function open(opened) {
  game = { ...opened, person: 0, home: 0 };
  complain(null);
  $("setup").hidden = true;
  $("log").replaceChildren();
  return show(game, opened.frames);
}

async function show(shown, frames) {
  const pause = () => Number($("pace").value) && new Promise((done) => setTimeout(done, $("pace").value));
  for (const [index, next] of frames.entries()) {
    if (index) await pause();
    if (game !== shown) return;
    [frame, picked] = [next, nothingPicked()];
    const onlyPass = next.legal.length === 1 && ["respond", "after_roll"].includes(next.view.phase);
    isMyMove = next.legal.length > 0 && !onlyPass;
    draw();
    addToLog(game, next.log.filter((line) => next.number || !line.endsWith("draws a card")));
    if (onlyPass) {
      await pause();
      if (game === shown) await send(next.legal[0]);
    }
  }
}

async function send(move) {
  const sent = game;
  isMyMove = false;
  draw();
  try {
    const { frames } = await request(`games/${game.id}/moves`, { number: frame.number, action: move.action });
    complain(null);
    await show(sent, frames);
  } catch (error) {
    if (error.status === 409) return resume();
    complain(error);
    isMyMove = true;
    draw();
  }
}

function pick(changes) {
  picked = { ...picked, ...changes };
  draw();
}

function draw() {
  const focused = document.activeElement?.dataset.key;
  const ending = [
    html("button", { class: "primary", "data-key": "again", onclick: () => (location.hash = "") }, "Play again"),
    html("a", { href: `api/games/${game.id}/replay` }, "Save the replay"),
  ];
  const idle = frame.view.phase === "over" ? { buttons: ending } : {};
  drawTable(game, frame, isMyMove ? controlsFor(frame, picked, send, pick) : idle);
  document.body.dataset.state = isMyMove ? "choosing" : frame.view.phase === "over" ? "over" : "waiting";
  drawHint();
  if (document.activeElement === document.body || document.activeElement.closest("[hidden]")) {
    const places = [`button[data-key="${focused}"]:enabled`, "#choices .primary", "button.pirate", "#board button:enabled"];
    places.map((place) => document.querySelector(place)).find(Boolean)?.focus({ preventScroll: true });
  }
}

function drawHint() {
  $("hint").hidden = !$("hints").checked;
  const title = html("h2", {}, "The champion's hint");
  if (!isMyMove) return $("hint").replaceChildren(title, html("p", {}, "It comes when the move is yours."));
  const { action, chance } = frame.hint;
  const best = frame.legal.find((move) => move.action === action);
  const { dice, faces } = frame.view;
  const risks = frame.legal.filter((move) => move.risk !== null).map((move) => {
    const thrown = faces.map((face, slot) => (move.slots.includes(slot) ? die(dice[0][slot], face) : html("i", {})));
    return html("li", { class: move === best ? "best" : null, title: move.words }, thrown, percent(move.risk));
  });
  const parts = [
    html("p", { class: "pick" }, "It would ", phrase(game, best.words), "."),
    chance !== null && html("p", {}, "Your chance to win: ", html("b", {}, percent(chance))),
    risks.length > 0 && html("div", {}, html("small", {}, "Risk of a bust, if you reroll:"), html("ul", {}, risks)),
  ];
  $("hint").replaceChildren(title, ...parts.filter(Boolean));
}
