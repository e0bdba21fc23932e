// The address is #GAME, and in the viewer #GAME?move=12&seat=1&hands=open.

export function place() {
  const [game, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
  const number = (name) => (/^\d{1,9}$/.test(given.get(name)) ? Number(given.get(name)) : null);
  return { game, move: number("move"), seat: number("seat"), hands: given.get("hands") };
}

export function addressOf(game, move, seat, areHandsOpen) {
  return `#${game}?${new URLSearchParams({ move, seat, hands: areHandsOpen ? "open" : "hidden" })}`;
}
