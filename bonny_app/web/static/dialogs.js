// The rules, and a position to copy.

import { spendGesture } from "./gestures.js";
import { $, art, die, html } from "./pieces.js";
import { checkServer, complain, request } from "./server.js";

const FACES = ["coin", "card", "bomb", "skull"];

export function prepareDialogs(rulebook) {
  const sidesOf = (colour) => FACES.flatMap((face, index) => Array.from({ length: art.sides[colour][index] }, () => die(colour, face)));
  const dice = Object.keys(art.sides).map((colour) => html("div", { class: "sides" }, sidesOf(colour)));
  for (const [title, lines] of Object.entries(rulebook)) {
    const items = lines.map((line, index) => html("li", {}, line, title === "The dice" && dice[index]));
    $("rulebook").append(html("h3", {}, title), html("ul", {}, items));
  }
  $("open-rules").onclick = () => ($("rules").showModal(), checkServer());
  for (const close of document.querySelectorAll("dialog form")) close.onsubmit = spendGesture;
}

export async function showPosition(path, note = "") {
  const position = await request(path).catch(complain);
  if (!position) return;
  $("position-text").value = JSON.stringify(position);
  $("position-note").textContent = `Save it as a file for bonny advise, or give it to an env. ${note}`;
  $("position").showModal();
  $("position-text").select();
  const say = (outcome) => () => $("position-note").prepend(html("b", {}, outcome));
  navigator.clipboard.writeText($("position-text").value).then(say("Copied. "), say("Copy it from below. "));
}
