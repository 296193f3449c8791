// The server draws every form. This asks it to draw one again in place, and adds small comforts.

import { addEditors } from "./editor.js";

const IN_PLACE = ["_redraw", "_add", "_remove", "_test"];

async function redraw(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const focused = document.activeElement.id;
  const opened = [...form.querySelectorAll("details[open]")].map((each) => each.id);
  // What is typed meanwhile would be lost with the old form.
  form.inert = true;
  form.ariaBusy = "true";
  const page = await fetch(location.href, { method: "POST", body }).then((got) => got.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById(form.id);
  form.inert = false;
  form.ariaBusy = null;
  if (!fresh) {
    // Sent as a whole page, it shows what went wrong, such as a login that has expired.
    form.dataset.whole = "yes";
    form.requestSubmit(button);
    return;
  }
  form.replaceWith(fresh);
  for (const each of fresh.querySelectorAll("details")) each.open ||= opened.includes(each.id);
  addEditors(fresh);
  document.getElementById(focused)?.focus({ preventScroll: true });
  if (button.name === "_test") showFirstError();
}

function showFirstError() {
  document.querySelector(".f-error")?.scrollIntoView({ block: "center" });
}

async function suggest(input) {
  const query = new URLSearchParams({ q: input.value });
  const { names } = await fetch(`${input.dataset.suggest}?${query}`).then((got) => got.json()).catch(() => ({ names: [] }));
  // Answers can arrive out of order.
  if (input.value === query.get("q")) input.list.replaceChildren(...names.map((name) => new Option(name)));
}

function copy(button) {
  getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
  // navigator.clipboard exists only over HTTPS and on localhost.
  if (document.execCommand("copy")) button.textContent = button.dataset.copied;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) {
    event.preventDefault();
  } else if (IN_PLACE.includes(button?.name) && !form.dataset.whole) {
    event.preventDefault();
    redraw(form, button);
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-redraw]")) target.form.requestSubmit(target.form.elements._redraw);
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});

for (const input of document.querySelectorAll("[data-suggest]")) {
  input.after(Object.assign(document.createElement("datalist"), { id: `${input.id}_list` }));
  input.setAttribute("list", `${input.id}_list`);
  input.addEventListener("input", () => suggest(input));
  suggest(input);
}

addEditors(document);
// The page is hidden until unfold has chosen its theme.
addEventListener("load", showFirstError);
