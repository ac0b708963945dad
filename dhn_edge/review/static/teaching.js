// Starting `dhn-train teach`, and showing its progress and what it gained.
import { api, inTurn } from "./api.js";
import { $, className, element, redraw } from "./dom.js";
import { overview } from "./overview.js";
import { signs } from "./words.js";

const STATES = { idle: "", running: "Teaching. You can go on labelling meanwhile.", done: "Done.", stopped: "Stopped." };

export async function refreshTeaching() {
  const status = await api("teaching").catch(() => null);
  if (status && overview) draw(status);
}

function draw({ available, command, run, start, state, lines, result, own_models }) {
  const from = start ?? "the bundled model";
  const running = state === "running";
  $("teach-about").textContent = overview.labelled
    ? `This starts from ${from} and learns from ${signs(overview.labelled)} that you labelled. It writes a new model.`
    : "Label some signs first. The model can then learn from them.";
  $("teach-own").hidden = start !== null || !own_models.length;
  $("teach-own").textContent = `Signs were recorded here with ${own_models.join(", ")}. To teach that model, start dhn-edge review with --from and its .ckpt file.`;
  Object.assign($("teach"), { hidden: !available || running, disabled: !overview.labelled });
  $("stop").hidden = $("teach-busy").hidden = !running;
  const failure = `Teaching failed: ${lines.at(-1)?.replace(/^error: /, "")}`;
  Object.assign($("teach-state"), { textContent: STATES[state] ?? failure, className: state === "failed" ? "error" : "" });
  redraw($("teach-result"), result, () => (result ? outcome(result, run) : []));

  const log = $("teach-log");
  const following = log.scrollTop + log.clientHeight >= log.scrollHeight - 2;
  log.hidden = !lines.length || state === "done";
  redraw(log, lines, () => [lines.join("\n")]);
  if (following) log.scrollTop = log.scrollHeight;

  $("teach-how").textContent = available ? "To teach from a terminal:" : "Teaching needs the train extra. In the project’s folder, run:";
  redraw($("teach-command"), [available, command], () => [available ? command : `pip install ".[train]"\n${command}`]);
}

function outcome({ classes, notes, written }, run) {
  const cells = (tag, contents) => element("tr", {}, ...contents.map((content) => element(tag, {}, ...[content].flat())));
  const row = ({ name, new: isNew, examples, judged, before, after, twin_of }) => {
    const remarks = [isNew && "new", twin_of && `looks like ${twin_of}`].filter(Boolean).join(", ");
    const score = (right, verdict = "") => (judged ? element("span", { className: verdict }, `${right} of ${judged}`) : "not judged");
    const verdict = after > before ? "good" : after < before ? "error" : "";
    return cells("td", [[className(name), element("small", {}, ` ${remarks}`)], examples, score(before), score(after, verdict)]);
  };
  return [
    element("table", {}, element("thead", {}, cells("th", ["Class", "Examples", "Before", "After"])), element("tbody", {}, ...classes.map(row))),
    element("p", {}, element("small", {}, "Before and after count the judged pictures that the model accepts and names rightly.")),
    ...notes.map((note) => element("p", {}, note)),
    element("p", {}, `Written: ${written.join(", ")}. To use the new model:`),
    element("pre", {}, run),
  ];
}

// In turn, so that labels which are still being saved are taught too.
$("teach").onclick = () => inTurn("Teaching did not start", async () => draw(await api("teaching/start", {})));
$("stop").onclick = () => inTurn("Teaching did not stop", async () => draw(await api("teaching/stop", {})));
