// Changing labels and taking changes back. The page changes at once, and is put back if the store does not.
import { api, inTurn } from "./api.js";
import { say } from "./dom.js";
import { bringBack, changed, list, remember, select, shown, targets, topUp } from "./list.js";
import { refreshOverview } from "./overview.js";
import { pickClass } from "./picker.js";
import { signs } from "./words.js";

const NOT_SAVED = "Nothing was saved";
const ownSteps = []; // Undo takes back this tab's steps before any other's
let saving = 0;
let selecting = null; // while the server works out a selection, actions wait for it
export let decisions = 0;

addEventListener("beforeunload", (event) => saving && event.preventDefault());

export const canConfirm = (items) => items.length > 0 && items.every((item) => item.label === null && item.prediction !== null);

export async function label(name) {
  if (selecting) await selecting;
  decide(targets(), "label", name, () => name);
}

export async function nameChosen() {
  if (!list.current) return;
  const items = Promise.resolve(selecting).then(targets);
  const name = await pickClass(items.then(({ length }) => `Name ${signs(length)}`));
  if (name !== null) decide(await items, "label", name, () => name);
}

export async function confirm() {
  if (selecting) await selecting;
  const items = targets();
  if (canConfirm(items)) decide(items, "label", null, (item) => item.prediction);
  else if (items.some((item) => item.label !== null)) say("That has a label already. To change it, choose another.");
  else if (items.length) say("The model has no name for that to confirm. Choose one.");
}

export async function removeLabel() {
  if (selecting) await selecting;
  decide(targets().filter((item) => item.label !== null), "unlabel", null, () => null);
}

export function selectAlike() {
  const asking = list;
  const items = shown();
  const { current } = list;
  if (!current) return;
  selecting = inTurn("Nothing was selected", async () => {
    const alike = new Set(await api(`items/${current.id}/alike`, items.map((item) => item.id)));
    if (asking === list) select(items.filter((item) => item === current || alike.has(item.id)));
  }).then(() => (selecting = null));
}

function decide(items, path, name, labelOf) {
  if (!items.length) return;
  for (const item of items) Object.assign(item, { label: labelOf(item), unsaved: item.unsaved + 1, conflict: false });
  list.selected.clear();
  save(async () => {
    try {
      const outcome = await api(path, { name, seen: Object.fromEntries(items.map((item) => [item.id, item.saved])) });
      const present = new Set(absorb(outcome));
      for (const item of items) item.gone = !present.has(item);
      if (outcome.changed.length) ownSteps.push(outcome.step);
      const done = path === "unlabel" ? "back among those to label" : name === null ? "confirmed" : `labelled ${newLabel(outcome) ?? name}`;
      tell(outcome, done, items.length - present.size);
    } finally {
      for (const item of items) if (!--item.unsaved) item.label = item.saved;
    }
  });
}

export function rename(name, into) {
  save(async () => {
    const outcome = await api("rename", { name, into });
    absorb(outcome);
    if (outcome.changed.length) ownSteps.push(outcome.step);
    tell(outcome, `labelled ${newLabel(outcome) ?? into}`);
  });
}

export function undo() {
  return save(async () => {
    const outcome = await api("undo", { step: ownSteps.at(-1) ?? null });
    const wasOwn = ownSteps.pop();
    const items = absorb(outcome);
    bringBack(items);
    list.selected.clear();
    list.current = shown().find((item) => items.includes(item)) ?? list.current;
    if (items.length) tell(outcome, "put back");
    else say(wasOwn ? "That step was undone elsewhere already." : "Nothing to undo.");
  });
}

function save(work) {
  saving += 1;
  decisions += 1;
  const saved = inTurn(NOT_SAVED, () =>
    work().finally(() => {
      saving -= 1;
      changed();
      topUp();
      refreshOverview();
    }),
  );
  changed();
  return saved;
}

function absorb({ items, conflicts }) {
  return items.map((fresh) => Object.assign(remember(fresh), { conflict: conflicts.includes(fresh.id) }));
}

// The store may spell a name otherwise than it was typed.
const newLabel = ({ items, changed }) => items.find((item) => item.id === changed[0])?.label;

function tell({ items, changed, conflicts }, done, gone = 0) {
  const parts = changed.length ? [`${signs(changed.length)} ${done}.`] : [];
  if (conflicts.length) {
    const now = new Set(items.filter((item) => conflicts.includes(item.id)).map((item) => item.label ?? "no label"));
    parts.push(`${signs(conflicts.length)} changed elsewhere meanwhile, to ${[...now].join(", ")}. That stands until you label the marked card again.`);
  }
  if (gone) parts.push(`${signs(gone)} had left the store, which is full.`);
  say(parts.join(" ") || "Nothing changed: that was its label already.", conflicts.length + gone > 0);
}
