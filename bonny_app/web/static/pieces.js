// Elements and game pieces. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);
export const art = {};
/** Only what is certain reads 0% or 100%. */
export const percent = (share) => (share > 1e-9 && share < 0.005 ? "<1%" : `${Math.max(0, Math.min(Math.round(100 * share), share < 1 ? 99 : 100))}%`);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.onclick = value;
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button if there is something to do, and otherwise the same thing to look at. */
function piece(attributes, onclick, ...children) {
  return onclick ? html("button", { ...attributes, onclick }, children) : html("div", attributes, children);
}

export function icon(name, ...extras) {
  const shapes = art.icons[name].map(([kind, ...numbers]) => {
    const paint = numbers.pop() === "ink" ? "currentColor" : "var(--behind)";
    const [cx, cy, r, width] = numbers;
    const stroke = { fill: "none", stroke: paint, "stroke-linejoin": "round" };
    if (kind === "disc") return svg("circle", { cx, cy, r, fill: paint });
    if (kind === "ring") return svg("circle", { cx, cy, r, ...stroke, "stroke-width": width });
    const points = numbers[0].join(" ");
    if (kind === "shape") return svg("polygon", { points, fill: paint });
    return svg("polyline", { points, ...stroke, "stroke-width": numbers[1] });
  });
  return svg("svg", { viewBox: "0 0 100 100", class: `icon icon-${name}`, "aria-hidden": true }, shapes, extras);
}

export function portrait() {
  const hat = svg("path", { d: "M2 34Q18 30 28 10Q50-4 72 10Q82 30 98 34Q50 22 2 34Z", fill: "#10161c" });
  return html("span", { class: "portrait" }, icon("skull", hat));
}

/** Without a face, a die shows its colour's initial, so that nothing depends on colour alone. */
export function die(colour, face, attributes = {}, onclick = null) {
  const label = `${colour} die${face ? ` showing ${face}` : ""}`;
  const look = { style: { "--behind": art.colours.dice[colour] } };
  const named = { "aria-label": label, role: onclick ? null : "img", class: "die" };
  return piece({ ...look, ...named, ...attributes }, onclick, face ? icon(face) : colour[0].toUpperCase());
}

export function card(name, count, attributes, onclick) {
  const [title, explanation] = art.cards[name];
  return piece(
    { class: "card", "data-card": name, ...attributes },
    onclick,
    count > 1 && html("span", { class: "count" }, `×${count}`),
    icon(name),
    html("strong", {}, title),
    html("small", {}, explanation),
  );
}

export function tally(cards) {
  const counts = new Map();
  for (const name of cards) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts];
}
