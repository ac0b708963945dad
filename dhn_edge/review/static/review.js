// The grid, its selection and its keys.
import { detailOf, element } from "./detail.js";

const PAGE = 120;
const $ = (id) => document.getElementById(id);
const state = { items: [], cursor: 0, selected: new Set(), like: "", waiting: 0 };
const cards = new Map();
// Requests go one at a time, so that quick key presses label and undo in the order typed.
let queue = Promise.resolve();
const inTurn = (work) => (queue = queue.then(work).catch((error) => say(error.message, true)));

async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body && post).catch(() => {
    throw new Error("The server does not answer, so nothing was saved. Start `dhn-edge review` again.");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response.json();
}

function say(text, isError = false) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
}

async function load(more = false) {
  const filters = Object.fromEntries(["state", "reason", "class"].map((id) => [id, $(id).value]));
  const query = new URLSearchParams({ ...filters, like: state.like, offset: more ? state.items.length : 0 });
  const page = await api(`items?${query}`);
  const kept = more ? state.items : [];
  const known = new Set(kept.map((item) => item.id));
  state.items = [...kept, ...page.filter((item) => !known.has(item.id))];
  if (!more) {
    Object.assign(state, { cursor: 0, selected: new Set() });
    cards.clear();
  }
  $("more").hidden = page.length < PAGE;
  drawGrid();
}

async function loadOverview() {
  const { waiting, labelled, checked, wrong, classes } = await api("overview");
  const spotChecks = checked ? `; ${wrong} of ${checked} spot checks were wrong` : "";
  $("counts").textContent = `${waiting} to label, ${labelled} labelled${spotChecks}`;
  if (classes.length !== $("classes").children.length) {
    const chosen = $("class").value;
    $("classes").replaceChildren(...classes.map((name) => new Option(name, name)));
    $("class").replaceChildren(new Option("any", ""), ...classes.map((name) => new Option(name, name, false, name === chosen)));
  }
  // New items are fetched only into an empty grid, so that nothing moves under the user's hand.
  if (waiting !== state.waiting && !state.items.length) await load();
  state.waiting = waiting;
}

function cardOf(item) {
  if (!cards.has(item.id)) {
    const unnamed = item.label === null && item.reasons.includes("unknown_sign");
    const lines = [item.label ?? (unnamed ? "?" : item.predicted), item.reasons.join(", ")];
    const caption = element("figcaption", { title: lines.join("\n") }, ...lines.map((line) => element("span", {}, line)));
    const picture = element("img", { src: `/pictures/${item.id}/crop/0`, loading: "lazy", alt: "" });
    const onclick = (event) => moveTo(state.items.indexOf(item), event);
    cards.set(item.id, element("figure", { className: "card", role: "option", onclick }, picture, caption));
  }
  return cards.get(item.id);
}

function drawGrid() {
  let shaded = true;
  state.items.forEach((item, index) => {
    if (item.group !== state.items[index - 1]?.group) shaded = !shaded;
    cardOf(item).classList.toggle("shaded", shaded);
  });
  $("grid").replaceChildren(...state.items.map(cardOf));
  $("empty").hidden = state.items.length > 0;
  drawSelection();
}

async function drawSelection() {
  state.cursor = Math.max(0, Math.min(state.cursor, state.items.length - 1));
  const current = state.items[state.cursor];
  for (const item of state.items) {
    cardOf(item).classList.toggle("current", item === current);
    cardOf(item).ariaSelected = state.selected.has(item);
  }
  if (!current) return $("detail").replaceChildren();
  cardOf(current).scrollIntoView({ block: "nearest" });
  const detail = await api(`items/${current.id}`).catch(() => null);
  if (current === state.items[state.cursor]) $("detail").replaceChildren(...(detail ? detailOf(current, detail, label) : []));
}

function moveTo(index, { shiftKey, ctrlKey, metaKey, type }) {
  if (!state.items[index]) return;
  if (shiftKey) select(state.items.slice(Math.min(index, state.cursor), Math.max(index, state.cursor) + 1));
  else if (ctrlKey || metaKey) state.selected.size ? toggle(state.items[index]) : select([state.items[state.cursor], state.items[index]]);
  else if (type === "click") state.selected.clear();
  state.cursor = index;
  drawSelection();
}

const select = (items) => items.forEach((item) => state.selected.add(item));
const toggle = (item) => item && (state.selected.delete(item) || state.selected.add(item));
const targets = () => (state.selected.size ? [...state.selected] : state.items.slice(state.cursor, state.cursor + 1));

// The grid changes at once, and is put back if the server refuses.
function label(name) {
  const chosen = targets();
  if (!chosen.length) return;
  state.cursor = Math.min(...chosen.map((item) => state.items.indexOf(item)));
  state.items = state.items.filter((item) => !chosen.includes(item));
  state.selected.clear();
  drawGrid();
  inTurn(async () => {
    try {
      const { count } = await api("label", { items: chosen.map((item) => item.id), label: name });
      say(`${count} ${name === null ? "confirmed" : `labelled ${name}`}`);
    } catch (error) {
      state.items.splice(state.cursor, 0, ...chosen);
      drawGrid();
      throw error;
    }
    if (!state.items.length || $("state").value === "labelled") await load();
    await loadOverview();
  });
}

function confirm() {
  // Their "prediction" is only the least bad name, and the grid does not show it.
  if (targets().some((item) => item.reasons.includes("unknown_sign"))) say("An unknown sign has no name to confirm: press N, or a candidate's number.", true);
  else label(null);
}

async function undo() {
  const { items } = await api("undo", {});
  say(items.length ? `${items.length} put back` : "Nothing to undo");
  await Promise.all([load(), loadOverview()]);
}

function showLookAlikes(id) {
  state.like = id;
  say(id ? "Look-alikes from the whole store. Esc goes back." : "");
  inTurn(load);
}

function act(key, event) {
  const current = state.items[state.cursor];
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
  const candidate = current?.candidates[Number(key) - 1];
  const actions = {
    c: confirm,
    n: () => current && ($("naming").showModal(), $("name").select()),
    x: () => label("not_a_sign"),
    u: () => inTurn(undo),
    g: () => select(state.items.filter((item) => item.group === current.group)),
    a: () => select(state.items),
    l: () => current && showLookAlikes(current.id),
    " ": () => toggle(current),
    escape: () => (state.selected.size || !state.like ? state.selected.clear() : showLookAlikes("")),
  };
  if (step) moveTo(state.cursor + step, event);
  else if (candidate) label(candidate[0]);
  else if (actions[key]) actions[key](), drawSelection();
  else return;
  event.preventDefault();
}

document.onkeydown = (event) => {
  if (!($("naming").open || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select"))) act(event.key.toLowerCase(), event);
};
for (const button of document.querySelectorAll("nav button")) button.onclick = (event) => (act(button.dataset.key, event), button.blur());
for (const id of ["state", "reason", "class"]) $(id).onchange = () => ($(id).blur(), inTurn(load));
$("naming").onsubmit = () => label($("name").value);
$("more").onclick = () => inTurn(() => load(true));
inTurn(load);
inTurn(loadOverview);
setInterval(() => inTurn(loadOverview), 3000);
