// Makes a textarea an editor for YAML and JSON: colours, line numbers, indenting, and the
// server's own verdict as one types. The textarea stays, so that undo and input methods work.

const settings = document.querySelector("meta[name=editor]");
const INDENT = "  ";
const CHECK_AFTER_MS = 500;
const MOST_COLOURED_LINES = 3000;
const TOKENS = new RegExp(
  [
    /(?<comment>(?<=^|\s)#.*)/,
    /(?<key>"(?:[^"\\]|\\.)*"(?=\s*:)|(?<![\w$.-])[\w$][\w$.-]*(?=:(?:\s|$)))/,
    /(?<string>"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*')/,
    /(?<constant>(?<=(?:^|[:,[]|- )\s{0,8})(?:-?\d[\d.eE+-]*|true|false|null)(?=\s*(?:$|[,\]}])))/,
  ].map((part) => part.source).join("|"),
  "g",
);

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function coloured(line) {
  const row = element("span");
  let end = 0;
  for (const found of line.matchAll(TOKENS)) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    row.append(line.slice(end, found.index), element("span", `f-${kind}`, found[0]));
    end = found.index + found[0].length;
  }
  row.append(line.slice(end));
  return row;
}

class Editor {
  constructor(input) {
    this.input = input;
    this.copy = element("pre");
    this.copy.ariaHidden = "true";
    this.lines = [];
    this.problems = element("div");
    this.problems.role = "status";
    const frame = element("div", "f-editor");
    input.before(frame, this.toolbar(), this.problems);
    frame.append(element("div", "", this.copy, input));
    input.addEventListener("input", () => this.changed());
    input.addEventListener("keydown", (event) => this.pressed(event));
    this.paint();
  }

  toolbar() {
    const buttons = ["yaml", "json"].map((format) => {
      const button = element("button", "c-link f-plain", settings.dataset[format]);
      button.type = "button";
      button.addEventListener("click", () => this.check(format));
      return button;
    });
    const hint = element("span", "", settings.dataset.hint);
    return element("div", "f-tools f-help", hint, ...buttons);
  }

  // Only the lines that changed are drawn again, so that a long schema stays quick.
  paint() {
    const [old, lines] = [this.lines, this.input.value.split("\n")];
    const most = Math.min(old.length, lines.length);
    let [head, tail] = [0, 0];
    while (head < most && old[head] === lines[head]) head++;
    while (head + tail < most && old.at(-1 - tail) === lines.at(-1 - tail)) tail++;
    const rows = [...this.copy.children];
    const draw = lines.length > MOST_COLOURED_LINES ? (line) => element("span", "", line) : coloured;
    const fresh = new DocumentFragment();
    for (const line of lines.slice(head, lines.length - tail)) fresh.append(draw(line));
    this.copy.insertBefore(fresh, rows[old.length - tail] ?? null);
    for (const row of rows.slice(head, old.length - tail)) row.remove();
    this.lines = lines;
  }

  changed() {
    this.paint();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), CHECK_AFTER_MS);
  }

  pressed(event) {
    if (event.isComposing || event.key === "Shift") return;
    const leaving = this.escaped;
    this.escaped = event.key === "Escape";
    const { value, selectionStart: start, selectionEnd: end } = this.input;
    const lineStart = value.slice(0, start).lastIndexOf("\n") + 1;
    if (event.key === "Enter") {
      const line = value.slice(lineStart, start);
      this.write(`\n${line.match(/^ */)[0]}${/[:{[]\s*$/.test(line) ? INDENT : ""}`);
    } else if (event.key !== "Tab" || leaving || !value) {
      return;
    } else if (start === end && !event.shiftKey) {
      this.write(INDENT);
    } else {
      const block = value.slice(lineStart, end);
      const moved = event.shiftKey ? block.replace(/^ {1,2}/gm, "") : block.replace(/^/gm, INDENT);
      this.input.setSelectionRange(lineStart, end);
      if (moved !== block) this.write(moved);
      this.input.setSelectionRange(start === end ? lineStart + moved.length : lineStart, lineStart + moved.length);
    }
    event.preventDefault();
  }

  // Unlike setting the value, this can be undone.
  write(text) {
    this.input.focus();
    document.execCommand("insertText", false, text);
  }

  async check(format = "") {
    const { input } = this;
    const text = input.value;
    const token = input.form.elements.csrfmiddlewaretoken.value;
    const body = new URLSearchParams({ csrfmiddlewaretoken: token, text, kind: input.dataset.editor, as: format });
    // If the server cannot be asked now, saving will still judge the text.
    const answer = await fetch(settings.content, { method: "POST", body }).then((got) => got.json()).catch(() => null);
    if (!answer || input.value !== text) return;
    this.show(answer.problems);
    if (answer.text && text.trim()) {
      input.select();
      this.write(answer.text);
    }
  }

  show(problems) {
    const field = this.input.closest(".f-field");
    for (const stale of field.querySelectorAll(".f-error")) stale.remove();
    for (const row of this.copy.querySelectorAll(".f-wrong")) row.classList.remove("f-wrong");
    field.classList.toggle("f-faulty", problems.length > 0);
    for (const { line, message } of problems) {
      this.problems.append(element("p", "f-error", message));
      this.copy.children[line - 1]?.classList.add("f-wrong");
    }
  }
}

export function addEditors(root) {
  for (const input of root.querySelectorAll("textarea[data-editor]")) new Editor(input);
}
