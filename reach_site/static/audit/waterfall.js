// Draws the steps that are in view, and only those, so a long trace costs no more than a short one.
// Whatever agents and backends wrote is set as text, never as markup.
import { duration, moment } from "../console/durations.js";
import { clamp } from "./axis.js";

const ROW = 32;
const INDENT = 14;
const DEEPEST_INDENT = 10;
const LABEL_PIXELS = 64;
const ICONS = {
  call: "bolt",
  model: "neurology",
  workflow: "account_tree",
  agent: "smart_toy",
  session: "login",
  alert: "warning",
  replay: "repeat",
  rerun: "replay",
};

const percent = (share) => `${share * 100}%`;
const byId = (id) => document.getElementById(id);

function element(className, text = "", style = {}) {
  const made = document.createElement("span");
  made.className = className;
  made.textContent = text;
  Object.assign(made.style, style);
  return made;
}

function symbol(name, className) {
  const made = element(`material-symbols-outlined ${className}`, name);
  made.ariaHidden = "true";
  return made;
}

export class Waterfall {
  #drawn = new Map();

  constructor(steps, axis, units) {
    Object.assign(this, { steps, axis, units, scroller: byId("scroller"), rows: byId("rows") });
    const above = [];
    for (const step of steps) {
      above[step.depth] = step;
      step.above = above[step.depth - 1];
    }
    byId("trace").style.setProperty("--row", `${ROW}px`);
    this.scroller.addEventListener("scroll", () => this.#drawRows());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.#list();
  }

  stepAt(target) {
    const row = target.closest(".trace-row");
    return [...this.#drawn].find(([, drawn]) => drawn === row)?.[0];
  }

  toggle(step) {
    step.collapsed = step.parent && !step.collapsed;
    this.#list();
  }

  select(step) {
    this.selected = step;
    if (!this.shown.includes(step)) {
      for (let above = step.above; above; above = above.above) above.collapsed = false;
      this.#list();
    }
    const top = this.shown.indexOf(step) * ROW;
    const room = this.scroller.clientHeight - byId("body").offsetTop + this.scroller.offsetTop;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + 2 * ROW - room, top - ROW);
    this.rows.setAttribute("aria-activedescendant", `step-${step.seq}`);
    this.#drawRows();
  }

  draw() {
    this.#drawn.clear();
    this.rows.replaceChildren();
    this.#drawAxis();
    this.#drawRows();
  }

  #list() {
    for (const step of this.steps) step.hidden = step.above?.collapsed || step.above?.hidden;
    this.shown = this.steps.filter((step) => !step.hidden);
    this.rows.style.height = `${this.shown.length * ROW}px`;
    this.draw();
  }

  #drawAxis() {
    const pixels = byId("axis").clientWidth;
    const folds = this.axis.folds();
    const [labels, backdrop, taken] = [[], [], []];
    const takeRoom = (middle) =>
      taken.every((other) => Math.abs(other - middle) * pixels > LABEL_PIXELS) && taken.push(middle);

    for (const { left, right, ms } of folds.toSorted((a, b) => b.ms - a.ms)) {
      if ((right - left) * pixels < 3) break;
      const look = (right - left) * pixels < 14 ? "trace-fold narrow" : "trace-fold";
      backdrop.push(element(look, "", { left: percent(left), width: percent(right - left) }));
      const middle = (left + right) / 2;
      if (folds.length < pixels / LABEL_PIXELS && takeRoom(middle)) {
        labels.push(element("trace-gap", duration(ms, this.units), { left: percent(middle) }));
      }
    }
    const count = Math.max(Math.floor(pixels / (LABEL_PIXELS + 16)), 1);
    for (let tick = 0; tick <= count; tick++) {
      const left = { left: percent(tick / count) };
      if (!takeRoom(tick / count + LABEL_PIXELS / 3 / pixels)) continue;
      const time = this.axis.time(this.axis.positionAt(tick / count));
      labels.push(element("trace-tick", moment(time, this.units), left));
      backdrop.push(element("trace-line", "", left));
    }
    byId("ticks").replaceChildren(...labels);
    byId("backdrop").replaceChildren(...backdrop);
  }

  #drawRows() {
    const first = Math.max(Math.floor(this.scroller.scrollTop / ROW) - 5, 0);
    const inView = this.shown.slice(first, first + Math.ceil(innerHeight / ROW) + 10);
    for (const [step, row] of this.#drawn) {
      if (inView.includes(step)) continue;
      row.remove();
      this.#drawn.delete(step);
    }
    let previous;
    inView.forEach((step, index) => {
      if (!this.#drawn.has(step)) {
        this.#drawn.set(step, this.#row(step, first + index));
        if (previous) previous.after(this.#drawn.get(step));
        else this.rows.prepend(this.#drawn.get(step));
      }
      previous = this.#drawn.get(step);
      previous.ariaSelected = String(step === this.selected);
    });
  }

  #row(step, index) {
    const row = element("trace-row", "", { top: `${index * ROW}px` });
    Object.assign(row, { id: `step-${step.seq}`, role: "treeitem", ariaLevel: step.depth + 1 });
    if (step.parent) row.ariaExpanded = String(!step.collapsed);
    row.title = [step.name, step.step, step.agent, step.status].filter(Boolean).join(" · ");
    row.append(this.#name(step), this.#lane(step));
    return row;
  }

  #name(step) {
    const name = element("trace-name");
    const twisty = !step.parent ? "" : step.collapsed ? "chevron_right" : "expand_more";
    const isNewAgent = step.agent !== (step.above ?? this.steps[0]).agent;
    name.append(
      element("trace-indent", "", { width: `${Math.min(step.depth, DEEPEST_INDENT) * INDENT}px` }),
      symbol(twisty, "trace-twisty"),
      symbol(ICONS[step.kind] ?? "info", `trace-icon c-${step.tone} kind-${step.kind}`),
      element("trace-title", step.name),
      element("trace-aside", step.step || (isNewAgent ? step.agent : "")),
    );
    if (step.attempts > 1) name.append(element("c-badge c-warn", `×${step.attempts}`));
    if (step.tone === "info") {
      const open = symbol("hourglass_top", "trace-icon c-info");
      name.append(Object.assign(open, { role: "img", ariaHidden: null, ariaLabel: step.status }));
    } else if (step.status && step.tone !== "good") {
      name.append(element(`c-badge c-${step.tone}`, step.status));
    }
    return name;
  }

  #lane(step) {
    const lane = element("trace-lane");
    const share = (time) => this.axis.share(this.axis.position(time));
    const mark = (time, tone, title) =>
      Object.assign(element(`trace-mark c-${tone}`, "", { left: percent(share(time)) }), { title });
    for (const [kind, start, end] of step.phases) {
      const [left, right] = [start, end].map((time) => clamp(share(time), -1, 2));
      const place = { left: percent(left), width: percent(right - left) };
      lane.append(element(`trace-bar phase-${kind}`, "", place));
    }
    lane.append(...step.marks.map((each) => mark(...each)));
    if (step.phases.length) {
      const length = duration(step.end - step.start, this.units);
      lane.append(element("trace-length", length, { left: percent(share(step.end)) }));
    } else {
      lane.append(mark(step.start, step.tone, step.status));
    }
    return lane;
  }
}
