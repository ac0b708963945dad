// What the person is looking at: the tabs, the filters, the look-alikes and the way back from them.
import { $, redraw } from "./dom.js";
import { list, loadMore, open, reopen, shown } from "./list.js";
import { overview } from "./overview.js";
import { REASONS, number } from "./words.js";

export let view = "waiting";
let beforeLookAlikes = null;

export function show(wanted, { name = "", reason = "", order = "useful" } = {}) {
  view = wanted;
  beforeLookAlikes = null;
  $("signs").hidden = view === "classes";
  $("classes").hidden = view !== "classes";
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.dataset.view === view;
  if (view === "classes") reopen(list);
  else open({ labelled: view === "labelled", name, reason, order });
}

export function showLookAlikes() {
  if (!list.current) return;
  if (!beforeLookAlikes) history.pushState(null, "");
  beforeLookAlikes ??= { list, top: $("items").scrollTop };
  $("likened").src = `/pictures/${list.current.id}/crop/0`;
  open({ labelled: list.filter.labelled, like: list.current.id });
}

export const goBack = () => beforeLookAlikes && history.back();

addEventListener("popstate", () => {
  if (!beforeLookAlikes) return;
  reopen(beforeLookAlikes.list);
  $("items").scrollTop = beforeLookAlikes.top;
  beforeLookAlikes = null;
  loadArrivals();
});

// A list with more to show has an order, which new items would break. It gets a button for them instead.
export const loadArrivals = () => loadMore(() => !list.loaded || !(list.more || list.filter.like));

export function drawView() {
  const { labelled, like, loosely, name = "", reason = "", order = "useful" } = list.filter;
  $("filters").hidden = Boolean(like);
  $("gathering").hidden = !like;
  $("looser").hidden = !like || loosely || list.more || !list.loaded;
  $("reason").value = reason;
  $("order").value = order;
  if (!overview) return;

  const counts = new Map(overview.classes.map((each) => [each.name, labelled ? each.labelled : each.waiting]));
  const options = [...counts].filter(([each, count]) => count || each === name);
  if (name && !counts.has(name)) options.push([name, 0]);
  redraw($("class"), options, () => [new Option("Any", ""), ...options.map(([each, count]) => new Option(`${each} (${number(count)})`, each))]);
  $("class").value = name;

  if (!list.more || list.latest === undefined) list.latest = overview.latest;
  const arrived = labelled || like ? 0 : overview.latest - list.latest;
  Object.assign($("arrived"), { hidden: arrived <= 0, textContent: `Show ${number(arrived)} new` });

  const why = overview.waiting + overview.labelled === 0 ? "no-items" : !labelled && !like && !overview.waiting ? "all-done" : "no-match";
  $("empty").hidden = !list.loaded || list.more || shown().length > 0;
  for (const part of $("empty").children) part.hidden = part.id !== why;
}

export function drawStanding() {
  const { waiting, labelled, checked, wrong, full, quota_mb, merges, record } = overview;
  const checks = checked ? `; ${number(wrong)} of ${number(checked)} random checks wrong` : "";
  $("counts").textContent = `${number(waiting)} to label, ${number(labelled)} labelled${checks}`;
  $("done").value = labelled / (waiting + labelled) || 0;
  $("full").hidden = !full;
  $("full").textContent = `The store has reached its quota of ${number(quota_mb)} MB, so runs lose signs. Give the next one a larger --review-quota.`;
  $("spellings").hidden = view === "classes" || !merges.some((merge) => merge.sure);
  redraw($("record"), record, () => [record]);
}

$("reason").append(new Option("Any", ""), ...Object.entries(REASONS).map(([reason, words]) => new Option(words, reason)));
$("filters").onchange = () => {
  show(view, { name: $("class").value, reason: $("reason").value, order: $("order").value });
  $("grid").focus();
};
for (const button of document.querySelectorAll("[data-view]")) button.onclick = () => show(button.dataset.view);
$("arrived").onclick = () => show("waiting", { order: "newest" });
$("back").onclick = goBack;
$("more").onclick = () => loadMore();
$("looser").onclick = () => {
  list.filter.loosely = true;
  loadMore();
};
