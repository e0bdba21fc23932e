// Steps through a recorded game, with each seat's chance to win as a curve.

import { $, art, complain, html, percent, request, svg } from "./pieces.js";
import { addToLog, drawTable, seatName } from "./table.js";

const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "4 6"];
let game = null;
let timer = null;

export async function startWatching(setup) {
  document.body.dataset.state = "replay";
  $("reel").hidden = false;
  await load(setup.seat ?? "");
  const seats = game.names.map((_, seat) => html("option", { value: seat }, seatName(game, seat)));
  $("viewer").append(html("option", { value: "" }, "All hands open"), ...seats);
  $("viewer").value = setup.seat ?? "";
  $("viewer").onchange = () => load($("viewer").value).catch(complain);
  $("scrub").oninput = () => step(0);
  $("back").onclick = () => step(-1);
  $("forward").onclick = () => step(1);
  $("run").onclick = () => run(timer === null);
  addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.target.matches("input, select")) step(by);
  });
}

async function load(seat) {
  game = { ...(await request(seat === "" ? "replay" : `replay?seat=${seat}`)), person: null, home: Number(seat) };
  $("scrub").max = game.frames.length - 1;
  step(0);
}

function run(isOn) {
  clearTimeout(timer);
  const goesOn = isOn && $("scrub").value !== $("scrub").max;
  timer = goesOn ? setTimeout(() => (step(1), run(true)), $("pace").value) : null;
  $("run").textContent = goesOn ? "Pause" : "Play";
}

function step(by) {
  $("scrub").value = $("scrub").valueAsNumber + by;
  const at = $("scrub").valueAsNumber;
  drawTable(game, game.frames[at]);
  $("log").replaceChildren();
  addToLog(game, game.frames.slice(Math.max(0, at - 100), at + 1).flatMap((frame) => frame.log));
  drawCurve(at);
}

function drawCurve(at) {
  const x = (move) => 30 + (265 * move) / Math.max(1, game.frames.length - 1);
  const y = (chance) => 128 - 120 * chance;
  const pen = (seat) => ({ fill: "none", stroke: art.colours.seats[seat], "stroke-width": 1.8, "stroke-dasharray": DASHES[seat] });
  const grid = [0, 0.5, 1].map((level) => [
    svg("path", { d: `M30 ${y(level)}H295`, class: "grid" }),
    svg("text", { x: 26, y: y(level) + 3 }, percent(level)),
  ]);
  const curves = game.names.map((_, seat) =>
    svg("polyline", { ...pen(seat), points: game.frames.map((frame, move) => [x(move), y(frame.chances[seat])]).join(" ") }),
  );
  const legend = game.frames[at].chances.map((chance, seat) =>
    html("li", {}, svg("svg", { viewBox: "0 0 24 6" }, svg("path", { d: "M0 3H24", ...pen(seat) })), `${seatName(game, seat)}: ${percent(chance)}`),
  );
  const chart = { viewBox: "0 0 300 136", role: "img", "aria-label": "Each seat's chance to win, move by move" };
  $("curve").replaceChildren(svg("svg", chart, grid, curves, svg("path", { d: `M${x(at)} 4V132`, class: "now" })), html("ul", {}, legend));
}
