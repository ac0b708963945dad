const CROP = 44; // pixels
const MOST_CROPS = 150;
const EARTH_RADIUS = 6378137;
const byId = (id) => document.getElementById(id);
const map = byId("map");
const markers = [...document.querySelectorAll(".marker")];
const view = { x: 0, y: 0, zoom: 1 }; // the middle in metres, and pixels a metre

function add(parent, tag, attributes) {
  const element = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function onScreen(x, y) {
  return [(x - view.x) * view.zoom + map.clientWidth / 2, (y - view.y) * view.zoom + map.clientHeight / 2];
}

// Each crop takes the first free spot around its sign. Those that find none appear as the map is zoomed in.
function drawCrops() {
  byId("crops").replaceChildren();
  const inView = ([x, y], rim) => x > rim && y > rim && x < map.clientWidth - rim && y < map.clientHeight - rim;
  const visible = markers
    .filter((marker) => !marker.classList.contains("hidden"))
    .map((marker) => [marker, onScreen(+marker.dataset.x, +marker.dataset.y)])
    .filter(([, point]) => inView(point, 0));
  const taken = visible.map(([, point]) => point);
  const step = Math.ceil(visible.length / MOST_CROPS);
  for (const [marker, [x, y]] of visible.filter((_, index) => index % step === 0)) {
    const spot = [[1, -1], [-1, -1], [1, 1], [-1, 1], [2.2, -1], [-2.2, -1], [2.2, 1], [-2.2, 1]]
      .map(([across, down]) => [x + across * (CROP + 4), y + down * (CROP + 4)])
      .find(([u, v]) => inView([u, v], CROP / 2) && taken.every(([a, b]) => Math.max(Math.abs(a - u), Math.abs(b - v)) > CROP + 2));
    if (!spot) continue;
    taken.push(spot);
    const entry = byId(`sign-${marker.dataset.id}`);
    const group = add(byId("crops"), "g", { "data-id": marker.dataset.id, class: entry.matches(".flagged") ? "flagged" : "" });
    const square = { x: spot[0] - CROP / 2, y: spot[1] - CROP / 2, width: CROP, height: CROP };
    add(group, "line", { x1: x, y1: y, x2: spot[0], y2: spot[1] });
    add(group, "image", { ...square, href: entry.querySelector("img").src, preserveAspectRatio: "xMidYMid slice" });
    add(group, "rect", square);
  }
}

function drawScale() {
  const level = (map.dataset.latitude * Math.PI) / 180;
  const stretch = Math.cos(level) * Math.cosh(Math.asinh(Math.tan(level)) - view.y / EARTH_RADIUS / Math.cos(level));
  const pixelsPerMetre = view.zoom * stretch;
  const power = 10 ** Math.floor(Math.log10(140 / pixelsPerMetre));
  const metres = power * [5, 2, 1].find((factor) => factor * power * pixelsPerMetre <= 140);
  byId("scale").style.width = `${metres * pixelsPerMetre}px`;
  byId("scale").textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
}

function draw() {
  if (!map) return;
  byId("world").setAttribute("transform", `translate(${onScreen(0, 0)}) scale(${view.zoom})`);
  map.style.setProperty("--metres-per-pixel", 1 / view.zoom);
  drawCrops();
  drawScale();
}

function fit() {
  const { x, y, width, height } = byId("extent").getBBox();
  const zoom = Math.min((0.8 * map.clientWidth) / width, (0.8 * map.clientHeight) / height, 12);
  Object.assign(view, { x: x + width / 2, y: y + height / 2, zoom });
  draw();
}

// The point that lies `across` and `down` pixels from the middle stays where it is.
function zoomBy(factor, across = 0, down = 0) {
  const zoom = Math.min(Math.max(view.zoom * factor, 1e-5), 60);
  view.x += across / view.zoom - across / zoom;
  view.y += down / view.zoom - down / zoom;
  view.zoom = zoom;
  draw();
}

function choose(target) {
  const id = target.closest("[data-id]")?.dataset.id;
  if (!id) return;
  for (const element of document.querySelectorAll(".chosen")) element.classList.remove("chosen");
  const marker = markers.find((each) => each.dataset.id === id);
  for (const element of [byId(`sign-${id}`), marker]) element?.classList.add("chosen");
  byId(`sign-${id}`).scrollIntoView({ block: "nearest" });
  if (marker && target.closest(".sign")) {
    Object.assign(view, { x: +marker.dataset.x, y: +marker.dataset.y, zoom: Math.max(view.zoom, 4) });
    draw();
  }
}

addEventListener("click", (event) => choose(event.target));
addEventListener("keydown", (event) => event.key === "Enter" && choose(event.target));
byId("filter").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const element of document.querySelectorAll(".sign, .marker, .doubt")) {
    element.classList.toggle("hidden", !byId(`sign-${element.dataset.id}`).textContent.toLowerCase().includes(wanted));
  }
  draw();
});

if (map) {
  map.addEventListener("pointermove", (event) => {
    if (!event.buttons || !(event.movementX || event.movementY)) return;
    view.x -= event.movementX / view.zoom;
    view.y -= event.movementY / view.zoom;
    draw();
  });
  map.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(1.002 ** -event.deltaY, event.clientX - map.clientWidth / 2, event.clientY - map.clientHeight / 2);
  }, { passive: false });
  byId("in").addEventListener("click", () => zoomBy(2));
  byId("out").addEventListener("click", () => zoomBy(0.5));
  byId("fit").addEventListener("click", fit);
  addEventListener("resize", draw);
  fit();
}
