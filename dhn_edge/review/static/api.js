// Talking to the server, and telling the person when it does not answer.
import { $, say } from "./dom.js";

class Unanswered extends Error {}

let queue = Promise.resolve();
let outageMessage = null;

export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body && post).catch(() => null);
  $("offline").hidden = response !== null;
  if (!response) throw new Unanswered("the server does not answer");
  if (outageMessage === $("message").textContent) say("The server answers again. Repeat your last step.");
  outageMessage = null;
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response.json();
}

export function report(failure, error) {
  say(`${failure}: ${error.message}.`, true);
  if (error instanceof Unanswered) outageMessage = $("message").textContent;
}

// Work is done one piece at a time, so that quick key presses label and undo in the order typed.
export const inTurn = (failure, work) => (queue = queue.then(work).catch((error) => report(failure, error)));
export const whenIdle = () => queue;
