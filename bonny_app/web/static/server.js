// Talks to the server, and says so where that fails.

import { $, html } from "./pieces.js";

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post);
  const reply = await response.json().catch(() => ({ detail: "the server failed: its terminal says why" }));
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

export async function download(path, name) {
  const file = new Blob([JSON.stringify(await request(path))], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
}

/** The notice lies over the page, so it is in view wherever the person is looking. */
export function notify(text, label = "OK", action = null) {
  const onclick = () => (complain(null), action?.());
  $("notice").replaceChildren(html("span", {}, text), html("button", { onclick }, label));
  $("notice").hidden = false;
}

export function complain(error, retry = null) {
  if (!error) $("notice").hidden = true;
  else if (error.status === 404) notify(`Sorry: ${error.message}.`, "New game", () => (location.hash = ""));
  else notify(error.status ? `Sorry: ${error.message}.` : "The server does not answer.", retry ? "Try again" : "OK", retry);
}
