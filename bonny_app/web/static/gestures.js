// One gesture has one effect: the second half of a double click would press whatever appears in the first one's place.

/** After a gesture that cannot be taken back, the board takes no click for this long. */
const QUIET_MS = 400;
/** And nothing takes a second click at the same place for this long. Systems allow a double click 500 ms. */
const DOUBLE_CLICK_MS = 650;
const SAME_PLACE_PX = 24;
let last = { key: null, at: -Infinity, x: 0, y: 0 };
let spent = last;

/** Call this for each gesture that cannot be taken back, or that puts something else under the pointer. */
export function spendGesture() {
  spent = { ...last, at: performance.now() };
}

export function guardGestures() {
  const swallowEchoes = (event) => {
    const now = { key: event.target.closest("[data-key]")?.dataset.key, at: event.timeStamp, x: event.clientX, y: event.clientY };
    const isOnBoard = event.target.closest("#board, #setup .primary");
    const isByPointer = event.detail > 0;
    const isSamePlace = event.detail > 1 || Math.hypot(now.x - spent.x, now.y - spent.y) < SAME_PLACE_PX;
    const isEcho = (isOnBoard || isByPointer) && isSamePlace && now.at - spent.at < DOUBLE_CLICK_MS;
    const isRepeat = now.at - last.at < QUIET_MS && (event.detail > 1 || (now.key && now.key === last.key));
    if (isEcho || (isOnBoard && (isRepeat || now.at - spent.at < QUIET_MS))) {
      event.preventDefault();
      event.stopPropagation();
    } else last = now;
  };
  addEventListener("click", swallowEchoes, { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
}
