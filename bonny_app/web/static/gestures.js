// One gesture makes one move: the second half of a double click would press whatever appears in the first one's place.

const DOUBLE_CLICK_MS = 400;
let quietUntil = 0;
let last = { key: null, at: 0 };

/** Call this for each gesture that cannot be taken back. */
export function spendGesture() {
  quietUntil = performance.now() + DOUBLE_CLICK_MS;
}

export function guardGestures() {
  const swallowEchoes = (event) => {
    if (!event.target.closest("#board, #setup .primary")) return;
    const now = { key: event.target.closest("[data-key]")?.dataset.key, at: event.timeStamp };
    const isRepeat = now.at - last.at < DOUBLE_CLICK_MS && (event.detail > 1 || (now.key && now.key === last.key));
    if (now.at < quietUntil || isRepeat) {
      event.preventDefault();
      event.stopPropagation();
    } else last = now;
  };
  addEventListener("click", swallowEchoes, { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
}
