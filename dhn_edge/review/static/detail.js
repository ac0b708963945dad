// The side panel. Names come from users, so they only ever enter the page as text nodes.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const figure = (src, caption) => element("figure", {}, element("img", { src, alt: "" }), element("figcaption", {}, caption));
const heading = (text) => element("h2", {}, text);

function candidate([name, chance], index, choose) {
  const picture = element("img", { src: `/pictures/class?${new URLSearchParams({ name })}`, alt: "" });
  picture.onerror = () => (picture.style.visibility = "hidden");
  const parts = [element("kbd", {}, index + 1), picture, element("span", {}, name), element("span", {}, `${(100 * chance).toFixed(1)}%`)];
  return element("button", { className: "candidate", onclick: () => choose(name) }, ...parts);
}

export function detailOf(item, { crops, maps, frame }, choose) {
  const pictures = `/pictures/${item.id}`;
  return [
    heading("Views"),
    element("div", { className: "row" }, ...Array.from({ length: crops }, (_, rank) => figure(`${pictures}/crop/${rank}`, ""))),
    element("p", {}, item.label === null ? `Here because: ${item.reasons.join(", ")}` : `Labelled: ${item.label}`),
    heading("Operators"),
    element("div", { className: "row" }, ...maps.map((title, index) => figure(`${pictures}/map/${index}`, title))),
    heading("Candidates"),
    ...item.candidates.map((each, index) => candidate(each, index, choose)),
    heading("Origin"),
    element("p", {}, `${item.source}, at ${item.time.toFixed(1)} s`),
    element("p", {}, `${new Date(1000 * item.captured_at).toLocaleString()}; model ${item.model}`),
    ...(frame ? [element("img", { className: "frame", src: `${pictures}/frame`, alt: "The whole frame" })] : []),
  ];
}
