// Replays a trace: the playhead, the selected step and its panel, by mouse and keyboard.
import { moment } from "../console/durations.js";
import { Axis, clamp } from "./axis.js";
import { Waterfall } from "./waterfall.js";

const byId = (id) => document.getElementById(id);
const root = byId("trace");
const { knots, steps, units } = JSON.parse(byId("drawing").textContent);
const axis = new Axis(knots);
const waterfall = new Waterfall(steps, axis, units);
const inTime = steps.toSorted((a, b) => a.start - b.start);
// Long enough to follow each step of a short trace, and bounded for a long one.
const playMs = clamp(steps.length * 900, 3000, 60000);
const panels = new Map();

let playhead = 0;
let frame = 0;
let isLoading = false;

async function fetchPanel(step) {
  const url = root.dataset.stepUrl.replace(/0\/$/, `${step.seq}/`);
  const response = await fetch(url, { redirect: "manual" });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

// One request at a time: steps that fly past while it is under way are never asked for.
async function showPanel() {
  if (isLoading) return;
  const step = waterfall.selected;
  isLoading = true;
  try {
    if (!panels.has(step)) panels.set(step, await fetchPanel(step));
    // The server's template has escaped it.
    byId("panel").innerHTML = panels.get(step);
  } catch {
    byId("panel").textContent = root.dataset.failure;
  }
  isLoading = false;
  if (step !== waterfall.selected) showPanel();
}

function select(step) {
  if (step === waterfall.selected) return;
  waterfall.select(step);
  byId("counter").textContent = `${inTime.indexOf(step) + 1} / ${steps.length}`;
  showPanel();
}

function movePlayhead(position) {
  playhead = clamp(position, 0, 1);
  if (axis.reveal(playhead)) waterfall.draw();
  root.style.setProperty("--head", `${axis.share(playhead) * 100}%`);
  byId("clock").textContent = moment(axis.time(playhead), units);
}

function seek(position) {
  movePlayhead(position);
  root.classList.toggle("replaying", playhead < 1);
  const now = axis.time(playhead);
  select(inTime.findLast((step) => step.start <= now) ?? inTime[0]);
}

function goTo(step) {
  if (!step) return;
  pause();
  root.classList.remove("replaying");
  select(step);
  movePlayhead(axis.position(step.start));
  history.replaceState(null, "", `#${step.seq}`);
}

function play() {
  let last;
  const advance = (now) => {
    seek(playhead + ((now - (last ?? now)) * byId("speed").value) / playMs);
    last = now;
    if (playhead < 1) frame = requestAnimationFrame(advance);
    else pause();
  };
  if (playhead >= 1 || waterfall.selected === inTime.at(-1)) movePlayhead(0);
  root.classList.add("playing");
  frame = requestAnimationFrame(advance);
}

function pause() {
  cancelAnimationFrame(frame);
  root.classList.remove("playing");
}

function zoom(factor) {
  axis.zoom(factor, playhead);
  waterfall.draw();
  movePlayhead(playhead);
}

const neighbour = (order, offset) => order[order.indexOf(waterfall.selected) + offset];
const actions = {
  toggle: () => (root.classList.contains("playing") ? pause() : play()),
  previous: () => goTo(neighbour(inTime, -1)),
  next: () => goTo(neighbour(inTime, 1)),
  up: () => goTo(neighbour(waterfall.shown, -1)),
  down: () => goTo(neighbour(waterfall.shown, 1)),
  first: () => goTo(inTime[0]),
  last: () => goTo(inTime.at(-1)),
  collapse: () => waterfall.toggle(waterfall.selected),
  zoomIn: () => zoom(2),
  zoomOut: () => zoom(1 / 2),
};
const keys = {
  " ": actions.toggle,
  ArrowLeft: actions.previous,
  ArrowRight: actions.next,
  ArrowUp: actions.up,
  ArrowDown: actions.down,
  Home: actions.first,
  End: actions.last,
  Enter: actions.collapse,
  "+": actions.zoomIn,
  "=": actions.zoomIn,
  "-": actions.zoomOut,
};

document.addEventListener("keydown", (event) => {
  const activates = [" ", "Enter"].includes(event.key) && event.target.closest("a, button");
  const isTyping = event.target.closest("input, select, textarea");
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!keys[event.key] || activates || isTyping || isShortcut) return;
  event.preventDefault();
  keys[event.key]();
});

for (const button of root.querySelectorAll("[data-action]")) {
  button.addEventListener("click", actions[button.dataset.action]);
  // A click leaves the focus where it was, so that Space goes on meaning play.
  button.addEventListener("mousedown", (event) => event.preventDefault());
}

byId("rows").addEventListener("click", (event) => {
  const step = waterfall.stepAt(event.target);
  goTo(step);
  if (step && event.target.matches(".trace-twisty")) waterfall.toggle(step);
});

function scrub(event) {
  const { left, width } = byId("axis").getBoundingClientRect();
  seek(axis.positionAt((event.clientX - left) / width));
}

byId("axis").addEventListener("pointerdown", (event) => {
  pause();
  byId("axis").setPointerCapture(event.pointerId);
  scrub(event);
});
byId("axis").addEventListener("pointermove", (event) => {
  if (byId("axis").hasPointerCapture(event.pointerId)) scrub(event);
});

// The address names a record: a step's own, or another about the same call.
function followAddress() {
  const seq = Number(location.hash.slice(1));
  goTo(steps.find((step) => step.seq === seq || step.others.includes(seq)) ?? inTime[0]);
}

addEventListener("hashchange", followAddress);
followAddress();
