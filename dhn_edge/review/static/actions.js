// The buttons under the grid, and their keys.
import { candidateAt } from "./detail.js";
import { $ } from "./dom.js";
import { revealCurrent, step } from "./grid.js";
import { canConfirm, confirm, label, nameChosen, removeLabel, selectAlike, undo } from "./labelling.js";
import { list, select, shown, targets, toggle } from "./list.js";
import { goBack, showLookAlikes, view } from "./views.js";

const ACTIONS = {
  c: confirm,
  n: nameChosen,
  x: () => label("not_a_sign"),
  o: () => label("other_sign"),
  r: removeLabel,
  u: () => undo().then(revealCurrent),
  l: showLookAlikes,
  g: selectAlike,
  a: () => select(shown()),
  " ": () => list.current && toggle(list.current),
  escape: () => (list.selected.size ? select([]) : goBack()),
  arrowleft: (event) => step(-1, 0, event),
  arrowright: (event) => step(1, 0, event),
  arrowup: (event) => step(0, -1, event),
  arrowdown: (event) => step(0, 1, event),
};
const buttons = [...$("actions").children];

export function drawActions() {
  const items = targets();
  const labelled = items.some((item) => item.label !== null);
  const selected = list.selected.size > 0;
  for (const button of buttons) {
    const { key } = button.dataset;
    const offered = { r: labelled || view === "labelled", escape: selected, a: !selected }[key] ?? true;
    button.hidden = key !== "u" && (view === "classes" || !offered);
    button.disabled = !({ c: canConfirm(items), r: labelled, u: true }[key] ?? items.length);
  }
}

for (const button of buttons) button.onclick = ACTIONS[button.dataset.key];

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const takenByFocus = event.target.matches("select") || (key === " " && event.target.matches("button"));
  if ($("naming").open || takenByFocus || event.ctrlKey || event.metaKey || event.altKey) return;
  const candidate = candidateAt(Number(key) - 1);
  const action = candidate === undefined ? ACTIONS[key] : () => label(candidate);
  if (!action || (view === "classes" && key !== "u")) return;
  event.preventDefault();
  if (key.startsWith("arrow")) $("grid").focus({ preventScroll: true });
  action(event);
};
