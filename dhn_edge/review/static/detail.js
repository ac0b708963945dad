// The panel beside the grid: the sign that the next action is for, and the names that it may have.
import { api, whenIdle } from "./api.js";
import { $, className, classPicture, element, redraw } from "./dom.js";
import { decisions, label } from "./labelling.js";
import { list, targets } from "./list.js";
import { reasonsOf, signs } from "./words.js";

const WHY = { alike: "looks alike", recent: "used lately" };
let drawn = "";
let candidates = [];

export const candidateAt = (index) => candidates[index]?.[0];

export async function drawDetail() {
  const chosen = targets();
  const item = chosen.includes(list.current) ? list.current : chosen.at(-1);
  const count = list.selected.size;
  redraw($("subject"), [item?.id, item?.label, count], () => (item ? subject(item, count) : []));
  const key = `${item?.id} ${decisions}`;
  if (key === drawn) return;
  drawn = key;
  drawCandidates(item, { suggestions: [], pictured: [] });
  $("evidence").replaceChildren();
  await whenIdle(); // a label that is being saved may be the best suggestion
  const detail = item && key === drawn && (await api(`items/${item.id}`).catch(() => null));
  if (!detail || key !== drawn) return;
  drawCandidates(item, detail);
  $("evidence").replaceChildren(...evidence(item, detail));
}

function subject(item, selected) {
  const reading = item.prediction === null ? ["The model has no name for it"] : ["The model reads ", className(item.prediction)];
  const title = selected ? [`${signs(selected)} selected`] : item.label === null ? reading : ["Labelled ", className(item.label)];
  return [
    element("img", { src: `/pictures/${item.id}/crop/0`, alt: "" }),
    element("div", {}, element("h2", {}, ...title), element("p", {}, reasonsOf(item))),
  ];
}

// Suggestions arrive later and go last, so that a number never changes its meaning under a finger.
function drawCandidates(item, { suggestions, pictured }) {
  const offered = new Map(item?.candidates.map(([name, chance]) => [name, `${Math.round(100 * chance)}%`]));
  for (const [name, why] of suggestions) if (!offered.has(name)) offered.set(name, WHY[why]);
  candidates = [...offered];
  $("candidates").replaceChildren(
    ...candidates.map(([name, note], index) => {
      const parts = [element("kbd", {}, index + 1), className(name), ...(pictured.includes(name) ? [classPicture(name)] : [])];
      return element("button", { className: "candidate", onclick: () => label(name) }, ...parts, element("small", {}, note));
    }),
  );
}

function evidence(item, { crops, maps, frames }) {
  const figure = (path, caption) =>
    element("figure", {}, element("img", { src: `/pictures/${item.id}/${path}`, alt: "" }), element("figcaption", {}, caption));
  const row = (figures) => element("div", { className: "row" }, ...figures);
  return [
    element("h3", {}, "Views"),
    row(Array.from({ length: crops }, (_, rank) => figure(`crop/${rank}`, ""))),
    ...(frames ? [figure("frame", "The whole frame")] : []),
    element("h3", {}, "What the model is given"),
    row(maps.map((title, index) => figure(`map/${index}`, title))),
    element("h3", {}, "Origin"),
    element("p", {}, `${item.source}, at ${item.time.toFixed(1)} s`),
    element("p", {}, `${new Date(1000 * item.captured_at).toLocaleString()}; model ${item.model}`),
  ];
}

$("expand").onclick = () => {
  const expanded = $("detail").classList.toggle("expanded");
  Object.assign($("expand"), { ariaExpanded: expanded, textContent: expanded ? "Close" : "Details" });
};
