// Steps through a recorded game. The address holds the move, the seat, and whether the hands are open.

import { addressOf, place } from "./address.js";
import { drawCurve } from "./curve.js";
import { showPosition } from "./dialogs.js";
import { $, html } from "./pieces.js";
import { drawReview, verdictOn } from "./review.js";
import { complain, notify, request } from "./server.js";
import { addToLog, drawTable, seatName } from "./table.js";

const POLL_MS = 200;
/** What is shown: the replay's frames, `path`, `home`, `areHandsOpen`, and the `review` with how much is `done`. */
let game = null;
let visits = 0;
let timer = null;
let addressTimer = null;

const at = () => $("scrub").valueAsNumber;

$("viewer").onchange = $("open-hands").onchange = () => load(game.path, Number($("viewer").value), $("open-hands").checked, at());
$("scrub").oninput = () => jumpTo(at());
$("back").onclick = () => jumpTo(at() - 1);
$("forward").onclick = () => jumpTo(at() + 1);
$("run").onclick = () => {
  if (timer === null && at() === game.frames.length - 1) goTo(0);
  run(timer === null);
};
addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!game || !by || event.altKey || event.metaKey || event.target.closest("dialog")) return;
  event.preventDefault(); // or a focused menu would change too
  jumpTo(at() + by);
});

export function leaveViewer() {
  [game, visits] = [null, visits + 1];
  run(false);
  clearTimeout(addressTimer);
  $("reel").hidden = $("review").hidden = true;
}

/** With `onlySeat`, the server shows nothing but that seat's view. */
export function watch(path, onlySeat) {
  const { move, seat, hands } = place();
  $("viewer").disabled = $("open-hands").disabled = onlySeat !== null;
  const areHandsOpen = onlySeat === null && (hands ? hands === "open" : seat === null);
  return load(path, onlySeat ?? seat ?? 0, areHandsOpen, move ?? 0);
}

async function load(path, home, areHandsOpen, move) {
  const visit = ++visits;
  const retry = () => load(path, home, areHandsOpen, move);
  let lacksSeat = false;
  const fail = (error) => void ((lacksSeat = error.status === 400 && home > 0) || complain(error, retry));
  const found = await request(`${path}/frames${areHandsOpen ? "" : `?seat=${home}`}`).catch(fail);
  if (visit !== visits) return;
  if (lacksSeat || home >= found?.names.length) {
    await load(path, 0, areHandsOpen, move);
    return game && notify(`This game has no seat ${home}, so here is seat 0.`);
  }
  if (!found && !game) return;
  if (found) {
    complain(null);
    game = { ...found, path, person: found.names[0] === "you" ? 0 : null, home, areHandsOpen, done: 0 };
    followReview(game);
  }
  $("viewer").replaceChildren(...game.names.map((_, seat) => html("option", { value: seat }, seatName(game, seat))));
  [$("viewer").value, $("open-hands").checked] = [game.home, game.areHandsOpen];
  $("scrub").max = game.frames.length - 1;
  const [viewer, note] = game.areHandsOpen ? ["", ""] : [`&seat=${game.home}`, "The cards that this seat cannot see are dealt anew."];
  $("open-position").onclick = () => showPosition(`${path}/position?move=${at()}${viewer}`, note);
  $("reel").hidden = $("review").hidden = false;
  document.body.dataset.state = "replay";
  drawReview(game, jumpTo);
  goTo(move);
}

async function followReview(shown) {
  try {
    Object.assign(shown, await request(`${shown.path}/review?seat=${shown.home}&hands=${shown.areHandsOpen ? "open" : "hidden"}`));
  } catch (error) {
    return game === shown && complain(error, () => followReview(shown));
  }
  if (game !== shown) return;
  drawReview(game, jumpTo);
  if (game.review) goTo(at());
  else if (!game.error) setTimeout(() => followReview(shown), POLL_MS);
}

function run(isOn) {
  clearTimeout(timer);
  const goesOn = isOn && $("scrub").value !== $("scrub").max;
  timer = goesOn ? setTimeout(() => (goTo(at() + 1), run(true)), $("pace").value) : null;
  $("run").textContent = goesOn ? "Pause" : "Play";
}

/** Whoever picks a move wants to look at it, so the playback pauses. */
function jumpTo(move) {
  run(false);
  goTo(move);
}

function goTo(move) {
  $("scrub").value = move;
  $("move").value = `Move ${at()} of ${$("scrub").max}`;
  drawTable(game, game.frames[at()], { remark: verdictOn(game, at()) });
  const told = Number($("log").dataset.move);
  const isNext = $("log").dataset.visit === String(visits) && told === at() - 1;
  if (!isNext) $("log").replaceChildren();
  addToLog(game, game.frames.slice(isNext ? at() : 0, at() + 1).flatMap((frame) => frame.log));
  Object.assign($("log").dataset, { move: at(), visit: visits });
  drawCurve(game, at(), jumpTo);
  clearTimeout(addressTimer); // browsers limit how often the address may change
  addressTimer = setTimeout(() => history.replaceState(null, "", addressOf(place().game, at(), game.home, game.areHandsOpen)), 60);
}
