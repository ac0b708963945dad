// One press is one action. A second click, or a key that is held, would act on a sign that nobody has looked at.
import { $ } from "./dom.js";

const DOUBLE_TAP = { milliseconds: 350, pixels: 30 };
let lastTap = null;
let pressedIn = null;

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// Not every browser counts taps as it counts clicks.
function isSecondTap(event) {
  if (event.pointerType !== "touch") return false;
  const earlier = lastTap;
  lastTap = event;
  if (!earlier || event.timeStamp - earlier.timeStamp > DOUBLE_TAP.milliseconds) return false;
  return Math.hypot(event.clientX - earlier.clientX, event.clientY - earlier.clientY) < DOUBLE_TAP.pixels;
}

function onClick(event) {
  const again = event.pointerType === "touch" ? isSecondTap(event) : event.detail > 1;
  if (again && event.target.closest("button, [role=option]")) swallow(event);
  // After a click, Space should select a card, and not press the same button again.
  else if (event.detail && event.target.closest("#actions button, #candidates button")) $("grid").focus({ preventScroll: true });
}

function onKey(event) {
  if (!event.repeat) pressedIn = event.target;
  const typing = event.target === pressedIn && event.target.matches("input, select") && event.key !== "Enter";
  if (event.repeat && !typing && !/^(Arrow|Page|Tab)/.test(event.key)) swallow(event);
}

addEventListener("click", onClick, { capture: true });
addEventListener("keydown", onKey, { capture: true });
