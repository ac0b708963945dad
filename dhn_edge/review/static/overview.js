// The store's counts, kept fresh while a run or another tab changes it.
import { api } from "./api.js";

const EVERY = 2000; // milliseconds
const listeners = [];
let asking = false;
let askAgain = false;
export let overview = null;

// A listener is told whether the store has changed since the last time.
export const onOverview = (listener) => listeners.push(listener);

export async function refreshOverview() {
  askAgain = asking;
  if (asking) return;
  asking = true;
  const fresh = await api("overview").catch(() => null);
  asking = false;
  if (fresh) {
    const differs = overview !== null && JSON.stringify(fresh) !== JSON.stringify(overview);
    overview = fresh;
    for (const listener of listeners) listener(differs);
  }
  if (askAgain) refreshOverview();
}

setInterval(() => document.hidden || refreshOverview(), EVERY);
