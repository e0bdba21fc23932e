// A game against the server's policies. Its id is in the address, so a reload, or another tab, finds it.

import { addressOf } from "./address.js";
import { controlsFor, nothingPicked } from "./controls.js";
import { showPosition } from "./dialogs.js";
import { spendGesture } from "./gestures.js";
import { $, die, html, percent } from "./pieces.js";
import { complain, download, notify, request } from "./server.js";
import { addToLog, drawTable, phrase } from "./table.js";

let game = null;
let frame = null;
let picked = nothingPicked();
/** "choosing", "waiting", "over", or "stale" where the server has stopped answering for this game. */
let state = "waiting";

$("hints").addEventListener("change", () => game && draw());
addEventListener("keydown", (event) => {
  const closesDialog = document.querySelector("dialog[open]");
  if (event.key === "Escape" && !closesDialog && game && state === "choosing") pick(nothingPicked());
});

export function leaveGame() {
  game = null;
  $("hint").hidden = $("risks").hidden = true;
}

export async function resumeGame(id) {
  const found = await request(`games/${encodeURIComponent(id)}`).catch((error) => goStale(error, id));
  if (found) await openGame(found);
  return Boolean(found);
}

export function openGame(opened) {
  game = { ...opened, person: 0, home: 0 };
  complain(null);
  $("log").replaceChildren();
  $("open-position").onclick = () => showPosition(`games/${game.id}/position`, "The cards that you cannot see are dealt anew.");
  scrollTo(0, 0);
  document.activeElement?.blur(); // or the focus would stay on whatever opened the game
  return show(game, opened.frames);
}

function goStale(error, id) {
  complain(error, () => resumeGame(id));
  state = "stale";
  if (game) draw();
  else document.body.dataset.state = state;
}

async function show(shown, frames) {
  const pause = () => Number($("pace").value) && new Promise((done) => setTimeout(done, $("pace").value));
  for (const [index, next] of frames.entries()) {
    if (index) await pause();
    if (game !== shown) return;
    [frame, picked] = [next, nothingPicked()];
    const onlyPass = next.legal.length === 1 && ["respond", "after_roll"].includes(next.view.phase);
    state = next.view.phase === "over" ? "over" : next.legal.length && !onlyPass ? "choosing" : "waiting";
    draw();
    addToLog(game, next.log);
    if (onlyPass) {
      await pause();
      if (game === shown) await send(next.legal[0]);
    }
  }
}

async function send(move) {
  const sent = game;
  state = "waiting";
  draw();
  let reply;
  try {
    reply = await request(`games/${sent.id}/moves`, { number: frame.number, action: move.action });
  } catch (error) {
    if (game !== sent) return;
    if (error.status !== 409) return goStale(error, sent.id);
    if (await resumeGame(sent.id)) notify("The game had already gone on, in another tab. The log shows what was played.");
    return;
  }
  complain(null);
  await show(sent, reply.frames);
}

function pick(changes) {
  picked = { ...picked, remark: null, ...changes };
  draw();
}

function ending() {
  const button = (key, label, onclick, kind) => html("button", { "data-key": key, class: kind, onclick }, label);
  const goTo = (address) => () => (spendGesture(), (location.hash = address));
  return [
    button("review", "Review the game", goTo(addressOf(game.id, frame.number, game.person, true)), "primary"),
    button("again", "Play again", goTo("")),
    button("save", "Save the replay", () => download(`games/${game.id}/replay`, "bonny-replay.json").catch(complain)),
  ];
}

function draw() {
  const focused = document.activeElement?.dataset.key;
  const hinted = $("hints").checked && state === "choosing" ? frame.legal.find((move) => move.action === frame.hint.action) : null;
  const idle = { over: { buttons: state === "over" && ending() }, stale: { prompt: "This game cannot go on just now" } };
  const play = (move) => (spendGesture(), send(move));
  drawTable(game, frame, state === "choosing" ? controlsFor(game, frame, picked, hinted, play, pick) : idle[state]);
  document.body.dataset.state = state;
  drawHint(hinted);
  if (document.activeElement === document.body || document.activeElement.closest("[hidden]")) {
    const places = [`button[data-key="${focused}"]:enabled`, "#throw button[aria-pressed]", "#choices .primary", ".trade button", "#choices button:enabled"];
    places.map((place) => document.querySelector(place)).find(Boolean)?.focus({ preventScroll: true });
  }
}

function drawHint(best) {
  $("hint").hidden = !$("hints").checked || state === "over";
  const chance = best ? ` Your chance to win after it: ${percent(frame.hint.chance)}.` : "";
  const words = best?.card === "rotate" ? `play Rotate, and ${best.effect}` : best?.words;
  $("hint").replaceChildren(...(best ? phrase(game, `★ Hint: ${words}.${chance}`) : []));

  const { dice, faces } = frame.view;
  const rerolls = best ? frame.legal.filter((move) => move.risk !== null) : [];
  const risks = rerolls.map((move) => {
    const thrown = faces.map((face, slot) => (move.slots.includes(slot) ? die(dice[0][slot], face) : html("i", {})));
    return html("li", { class: move === best ? "best" : null, "aria-label": move.words }, thrown, percent(move.risk));
  });
  $("risks").hidden = !risks.length;
  $("risks").replaceChildren(html("h2", {}, "Risk of a bust, if you reroll"), html("ul", {}, risks));
}
