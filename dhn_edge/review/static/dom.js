// Building the page. Names come from users, so they only ever enter it as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A long name may break after each underscore.
export const className = (name) =>
  element("span", { className: "name" }, ...name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]));

export const classPicture = (name) =>
  element("img", { className: "class-picture", src: `/pictures/class?${new URLSearchParams({ name })}`, alt: "", loading: "lazy" });

export function say(text, isError = false) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
}

// Redrawing what has not changed would close an open menu, or swallow a click that is under way.
const drawnFrom = new WeakMap();

export function redraw(node, data, children) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(node) !== key) node.replaceChildren(...children());
  drawnFrom.set(node, key);
}
