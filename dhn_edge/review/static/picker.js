// The dialog that finds a class by a few letters, or makes a new one.
import { api } from "./api.js";
import { $, className, classPicture, element } from "./dom.js";

let choices = [];
let active = -1;
let searched = Promise.resolve();
let answer = null;

// Resolves to a name, or to null for Cancel.
export function pickClass(title) {
  const picked = Promise.withResolvers();
  answer = picked.resolve;
  $("naming-title").textContent = "";
  Promise.resolve(title).then((text) => ($("naming-title").textContent = text));
  $("name").value = "";
  $("matches").replaceChildren();
  $("naming").showModal();
  search();
  return picked.promise;
}

function finish(name) {
  $("naming").close();
  answer(name);
}

function search() {
  const typed = $("name").value.trim();
  searched = api(`classes?${new URLSearchParams({ typed })}`).then(
    (found) => typed === $("name").value.trim() && draw(typed, found),
    (error) => {
      choices = [];
      $("matches").replaceChildren();
      $("naming-hint").textContent = `The classes could not be searched: ${error.message}.`;
    },
  );
}

function draw(typed, { matches, exists, meant }) {
  const rows = matches.map(({ name, pictured, labelled }) => [
    name,
    className(name),
    element("small", {}, labelled ? `${labelled} labelled` : ""),
    ...(pictured ? [classPicture(name)] : []),
  ]);
  if (typed && !exists) rows.push([typed, element("span", { className: "name new" }, `New class “${typed}”`)]);
  choices = rows.map(([name]) => name);
  const option = ([name, ...parts], index) => element("li", { id: `match-${index}`, role: "option", onclick: () => finish(name) }, ...parts);
  $("matches").replaceChildren(...rows.map(option));
  $("matches").scrollTop = 0;
  $("naming-hint").textContent = "";
  activate(typed && meant !== "asked" ? 0 : -1);
}

function activate(index) {
  active = index;
  for (const [each, row] of [...$("matches").children].entries()) row.ariaSelected = each === index;
  $("name").setAttribute("aria-activedescendant", `match-${index}`);
  $(`match-${index}`)?.scrollIntoView({ block: "nearest" });
}

$("name").oninput = search;
$("name").onkeydown = async (event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  await searched;
  if (choices.length) activate((Math.max(active, by < 0 ? 0 : -1) + by + choices.length) % choices.length);
};
$("naming").onsubmit = async (event) => {
  event.preventDefault();
  if (!choices.length) search();
  await searched;
  if (choices[active] !== undefined) finish(choices[active]);
  else if (choices.length) $("naming-hint").textContent = "Choose from the list, with a click or the arrows.";
};
$("naming").oncancel = $("cancel").onclick = () => finish(null);
