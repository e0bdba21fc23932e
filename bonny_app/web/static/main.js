// Shows what the address names: the new-game form, a game, or a replay at some move.

import { place } from "./address.js";
import { prepareDialogs } from "./dialogs.js";
import { guardGestures, spendGesture } from "./gestures.js";
import { $, art } from "./pieces.js";
import { leaveGame, resumeGame } from "./play.js";
import { leaveViewer, watch } from "./replay.js";
import { checkServer, complain, request, tellOfRestart } from "./server.js";
import { prepareForm } from "./setup.js";

/** A setting lives in the browser, where that may store anything. */
function remember(input, property) {
  const key = `bonny-${input.id}`;
  try {
    input[property] = JSON.parse(localStorage.getItem(key)) ?? input[property];
    input.addEventListener("change", () => localStorage.setItem(key, JSON.stringify(input[property])));
  } catch {
    // It then lasts until the next reload.
  }
}

async function route(setup) {
  const { game, move } = place();
  leaveGame();
  leaveViewer();
  document.querySelector("main").hidden = true;
  $("setup").hidden = Boolean(setup.replay || game);
  $("new").hidden = !game;
  if (setup.replay) return watch("replay", setup.seat);
  if (game && move !== null) return watch(`games/${encodeURIComponent(game)}/replay`, null);
  if (game) return resumeGame(game);
  complain(null);
  document.body.dataset.state = "setup";
  checkServer();
}

try {
  const setup = await request("setup");
  Object.assign(art, setup);
  guardGestures();
  remember($("hints"), "checked");
  remember($("pace"), "value");
  prepareDialogs(setup.rulebook);
  if (!setup.replay) prepareForm(setup);
  $("new").onclick = () => (spendGesture(), (location.hash = ""));
  addEventListener("hashchange", () => route(setup));
  addEventListener("focus", checkServer);
  await route(setup);
  tellOfRestart();
} catch (error) {
  complain(error, () => location.reload());
  throw error;
}
