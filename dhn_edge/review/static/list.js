// Which items are listed, and which of them the next action is for. Nothing here touches the page.
import { api, inTurn } from "./api.js";

const FEW = 40;
// One object for each item, whatever lists it is in. Its `label` is what the page shows, and `saved` what the store said.
const known = new Map();
const listeners = [];

const listOf = (filter) => ({ filter, items: [], current: null, selected: new Set(), more: false, loaded: false });
export let list = listOf({ labelled: false });

export const onChange = (listener) => listeners.push(listener);

export function changed() {
  const items = shown();
  list.selected = list.selected.intersection(new Set(items));
  if (!items.includes(list.current)) {
    const after = list.items.slice(Math.max(0, list.items.indexOf(list.current)));
    list.current = after.find(belongs) ?? items.at(-1) ?? null;
  }
  for (const listener of listeners) listener();
}

// An item that no longer belongs keeps its place, so that undoing puts it back where it was.
function belongs(item) {
  const { labelled, name, reason } = list.filter;
  const fits = labelled === (item.label !== null) && (!name || name === (item.label ?? item.prediction));
  return !item.gone && (fits || item.conflict) && (!reason || item.reasons.includes(reason));
}

export const shown = () => list.items.filter(belongs);
export const targets = () => (list.selected.size ? [...list.selected] : list.current ? [list.current] : []);

export function remember(fresh) {
  const item = known.get(fresh.id) ?? { unsaved: 0 };
  known.set(fresh.id, item);
  return Object.assign(item, fresh, { saved: fresh.label, label: item.unsaved ? item.label : fresh.label });
}

export function open(filter) {
  for (const item of known.values()) item.conflict = false;
  list = listOf(filter);
  changed();
  loadMore();
}

export function reopen(earlier) {
  list = earlier;
  changed();
}

// New items go to the end, so that nothing moves under the person's hand.
export function loadMore(stillWanted = () => true) {
  const asking = list;
  return inTurn("The signs could not be loaded", async () => {
    if (asking !== list || !stillWanted()) return;
    const { items, more } = await api("items", { ...list.filter, skip: shown().map((item) => item.id) });
    Object.assign(asking, { items: [...new Set([...asking.items, ...items.map(remember)])], more, loaded: true });
    changed();
  });
}

export const topUp = () => loadMore(() => list.more && shown().length < FEW);

export function bringBack(items) {
  const missing = new Set(items).difference(new Set(list.items));
  if (!list.filter.like) list.items = list.items.toSpliced(Math.max(0, list.items.indexOf(list.current)), 0, ...[...missing].slice(0, FEW));
}

export function moveTo(item) {
  list.current = item;
  changed();
}

export function select(items) {
  list.selected = new Set(items);
  changed();
}

export function toggle(item) {
  if (!list.selected.delete(item)) list.selected.add(item);
  moveTo(item);
}

export function extendTo(item) {
  const items = shown();
  const ends = [items.indexOf(list.current), items.indexOf(item)];
  for (const each of items.slice(Math.min(...ends), Math.max(...ends) + 1)) list.selected.add(each);
  moveTo(item);
}
