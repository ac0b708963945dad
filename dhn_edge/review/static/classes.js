// The table of classes, and the offers to merge names.
import { $, className, element, redraw } from "./dom.js";
import { rename } from "./labelling.js";
import { overview } from "./overview.js";
import { pickClass } from "./picker.js";
import { show } from "./views.js";
import { number } from "./words.js";

const PLENTY = 5;

export function drawClasses() {
  const { classes, merges } = overview;
  redraw($("merges"), merges, () => merges.map(offer));
  redraw($("class-rows"), classes, () => classes.toSorted((one, other) => !one.labelled - !other.labelled).map(row));
}

function offer({ name, into, sure }) {
  const text = sure ? `“${name}” is another spelling of “${into}”.` : `“${name}” may be a slip for “${into}”.`;
  return element("li", { className: "notice" }, element("span", {}, text), element("button", { onclick: () => rename(name, into) }, "Merge"));
}

function row({ name, labelled, waiting, new: isNew }) {
  const count = (view, many) => (many ? element("button", { className: "link", onclick: () => show(view, { name }) }, number(many)) : "0");
  const readiness = labelled >= PLENTY ? "Enough" : labelled ? `Enough; ${PLENTY - labelled} more would help` : "No example";
  const renaming = async () => {
    const into = await pickClass(`Rename “${name}”`);
    if (into !== null) rename(name, into);
  };
  const cells = [
    [className(name), ...(isNew && labelled ? [element("small", {}, " new")] : [])],
    [count("labelled", labelled)],
    [count("waiting", waiting)],
    [element("span", { className: labelled >= PLENTY ? "good" : "" }, readiness)],
    labelled ? [element("button", { onclick: renaming }, "Rename")] : [],
  ];
  return element("tr", {}, ...cells.map((parts) => element("td", {}, ...parts)));
}
