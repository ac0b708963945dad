// The cards, and choosing among them with the mouse, a finger or the arrows.
import { $, className, element, redraw } from "./dom.js";
import { extendTo, list, moveTo, select, shown, toggle } from "./list.js";
import { reasonsOf } from "./words.js";

const cards = new WeakMap();

function cardOf(item) {
  if (!cards.has(item)) {
    const picture = element("img", { src: item.picture ?? `/pictures/${item.id}/crop/0`, alt: "", draggable: false });
    const tick = element("input", { type: "checkbox", tabIndex: -1, ariaLabel: "Select" });
    const parts = [picture, element("span", { className: "tick" }, tick), element("p")];
    cards.set(item, element("div", { id: item.id, className: "card", role: "listitem", onclick: (event) => choose(item, event) }, ...parts));
  }
  return cards.get(item);
}

function choose(item, event) {
  const ticking = event.target.closest(".tick") || (event.pointerType === "touch" && list.selected.size);
  if (event.shiftKey) extendTo(item);
  else if (ticking || event.ctrlKey || event.metaKey) toggle(item);
  else select([]), moveTo(item);
  $("grid").focus({ preventScroll: true });
}

function caption(item) {
  const name = item.label ?? item.prediction;
  const note = item.conflict ? "Changed elsewhere" : item.label === null ? reasonsOf(item) : "Labelled";
  return [name === null ? element("span", { className: "name" }, "?") : className(name), element("small", {}, note)];
}

export function drawGrid() {
  const items = shown();
  for (const item of items) {
    const card = cardOf(item);
    card.ariaCurrent = item === list.current;
    card.querySelector("input").checked = list.selected.has(item);
    card.classList.toggle("conflict", Boolean(item.conflict));
    redraw(card.lastChild, [item.label, item.conflict], () => caption(item));
  }
  // Cards that stay are left in place, which keeps the scroll position.
  const wanted = new Set(items.map(cardOf));
  for (const card of [...$("grid").children]) if (!wanted.has(card)) card.remove();
  let next = $("grid").firstChild;
  for (const card of wanted) card === next ? (next = next.nextSibling) : $("grid").insertBefore(card, next);
  $("grid").classList.toggle("selecting", list.selected.size > 0);
  $("more").hidden = !list.more;
}

export function revealCurrent() {
  if (list.current) cardOf(list.current).scrollIntoView({ block: "nearest" });
}

export function step(across, down, { shiftKey }) {
  const items = shown();
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const item = items[items.indexOf(list.current) + across + down * columns];
  if (item) (shiftKey ? extendTo : moveTo)(item);
  revealCurrent();
}
