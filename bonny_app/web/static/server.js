// Talks to the server, and says so where that fails.

import { spendGesture } from "./gestures.js";
import { $, art, html } from "./pieces.js";

const SLOW_MS = 3000;
const WAITING = "The server has not answered yet.";

/** A server that was restarted may have other rules or another replay, so then the page starts afresh. */
export async function request(path, body) {
  const headers = { "Content-Type": "application/json", "Bonny-Server": art.server ?? "" };
  const slow = setTimeout(() => $("notice").hidden && notify(WAITING, "Reload", () => location.reload()), SLOW_MS);
  try {
    const response = await fetch(`api/${path}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    if (response.status === 412) return await startAfresh();
    const reply = await response.json().catch(() => ({ detail: "the server failed: its terminal says why" }));
    if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
    return reply;
  } finally {
    clearTimeout(slow);
    if ($("notice").firstChild?.textContent === WAITING) complain(null);
  }
}

/** For what the page shows without asking: the form and the rules. */
export const checkServer = () => request("setup").catch(() => {});

function startAfresh() {
  history.replaceState({ wasRestarted: true }, "");
  location.reload();
  return new Promise(() => {});
}

export function tellOfRestart() {
  if (history.state?.wasRestarted && $("notice").hidden) notify("The server was restarted. This is what it offers now.");
  history.replaceState(null, "");
}

export async function download(path, name) {
  const file = new Blob([JSON.stringify(await request(path))], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
}

/** The notice lies over the page, so it is in view wherever the person is looking. */
export function notify(text, label = "OK", action = null) {
  const onclick = () => (spendGesture(), complain(null), action?.());
  $("notice").replaceChildren(html("span", {}, text), html("button", { onclick }, label));
  $("notice").hidden = false;
}

export function complain(error, retry = null) {
  if (!error) $("notice").hidden = true;
  else if (error.status === 404) notify(`Sorry: ${error.message}.`, "New game", () => (location.hash = ""));
  else notify(error.status ? `Sorry: ${error.message}.` : "The server does not answer.", retry ? "Try again" : "OK", retry);
}
