// Forms and buttons that call the API. A form's button overrides the form's attributes.
//
//   data-api      the method and path
//   data-send     JSON to send besides the fields
//   data-confirm  a question to ask first
//   data-then     a second call to make, with no body
//   data-secret   a field of the answer to show, once
//   data-go       where to go next; {id} is taken from the answer
//   data-said     what to say on staying
//   data-needs    a list that must not be empty
//   data-stays    keep what was typed, once it is saved
//   data-instant  send as soon as a field changes
//   data-guard    warn before leaving with unsaved changes
//   data-changes  send only what was edited, and the fields that this lists

import { call, toJson } from "./api.js";
import { all, ask, on, toast } from "./dom.js";
import { clearFaults, say, showFaults } from "./faults.js";
import { read, reveal } from "./fields.js";
import { refresh } from "./live.js";

const atFirst = new WeakMap();

export function prepare() {
  reveal();
  for (const form of all("form[data-changes]:not([data-edited])")) atFirst.set(form, read(form));
}

function bodyOf(form, options) {
  const file = form.querySelector("input[type=file]");
  if (file) {
    if (!file.files.length) throw { detail: "Choose a file first." };
    options.api += `?name=${encodeURIComponent(file.files[0].name)}`;
    return file.files[0];
  }
  const body = read(form);
  if (options.needs && !body[options.needs]?.length) throw { detail: "Choose some first." };
  if ("changes" in options) {
    const before = atFirst.get(form);
    for (const name of Object.keys(before)) {
      const isListed = options.changes.split(" ").includes(name);
      if (!isListed && toJson(body[name]) === toJson(before[name])) delete body[name];
    }
  }
  return body;
}

async function act(button, form) {
  const options = { ...form?.dataset, ...button.dataset };
  if (button.ariaBusy) return;
  const question = { question: options.confirm, verb: options.verb ?? button.textContent.trim() };
  if (options.confirm && !(await ask("confirm", question))) return;
  button.ariaBusy = "true";
  try {
    if (form) {
      clearFaults(form);
      say(form, options.doing ?? "");
    }
    const body = form ? bodyOf(form, options) : {};
    const sent = form?.querySelector("textarea")?.value;
    const answer = await call(options.api, Object.assign(body, JSON.parse(options.send ?? "{}")));
    if (options.then) await call(options.then);
    await succeed(form, options, answer, sent);
  } catch (problem) {
    await fail(form, problem);
  } finally {
    button.ariaBusy = null;
  }
}

// A call about several things succeeds even if some of them could not be done.
function leftOver({ refused = [], left_paused: paused = [], left_out: skipped = {} }) {
  return [
    ...new Set(refused.map(({ detail }) => detail)),
    ...paused.slice(0, 3).map(({ name, message }) => `“${name}” stays paused. ${message}`),
    ...Object.entries(skipped).map(([why, count]) => `${count} left out: ${why.replaceAll("_", " ")}.`),
  ].join(" ");
}

async function succeed(form, options, answer, sent) {
  if (form) {
    delete form.dataset.edited;
    form.dispatchEvent(new CustomEvent("answered", { bubbles: true, detail: answer }));
  }
  if (options.secret) await ask("secret", { secret: answer[options.secret] });
  if (options.go) {
    all("form[data-edited]").forEach((other) => delete other.dataset.edited);
    if (options.said) sessionStorage.said = options.said;
    location.assign(options.go.replace(/\{(\w+)\}/g, (_, name) => answer[name]));
    return new Promise((resolve) => addEventListener("pageshow", resolve)); // Stay busy.
  }
  if (form && !("stays" in options)) {
    const box = form.querySelector("textarea");
    const typedSince = box?.value.startsWith(sent) && box.value.slice(sent.length);
    form.reset();
    if (typedSince) box.value = typedSince;
  }
  if (form) say(form, "");
  toast(leftOver(answer) || (options.said ?? ""));
  await refresh();
}

async function fail(form, problem) {
  if (problem instanceof Error) throw problem;
  const conflict = form?.querySelector("[data-conflict]");
  if (conflict && problem.code === "version_conflict") {
    conflict.hidden = false;
    conflict.querySelector("button").focus();
    say(form, "Not saved.", true);
  } else if (!form || problem.code === "already_decided") {
    delete form?.dataset.edited;
    toast(problem.detail);
    await refresh();
  } else {
    const text = showFaults(form, problem);
    if (!say(form, text, true)) toast(text);
    if ("instant" in form.dataset) form.reset();
  }
}

on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  act(event.submitter ?? form.querySelector("button:not([type=button])"), form);
});
on("click", "button[type=button][data-api]", (button) => act(button));

on("input", "form", (form, { target }) => {
  form.dataset.edited = "";
  reveal(form);
  if (target.closest(".field")) clearFaults(target.closest(".field"));
  if ("guard" in form.dataset) say(form, "Unsaved changes");
});
addEventListener("beforeunload", (event) => {
  if (document.querySelector("form[data-guard][data-edited]")) event.preventDefault();
});

// After a conflict, the next save is made on top of the version that is there now.
on("click", "[data-conflict] [data-latest]", async (button) => {
  try {
    button.form.elements.version.value = (await call(button.dataset.latest)).version;
    button.closest("[data-conflict]").hidden = true;
    button.form.requestSubmit();
  } catch (problem) {
    toast(problem.detail);
  }
});

on("click", "[data-choose-all]", ({ form }) => {
  const boxes = [...form.elements].filter((each) => each.matches("[type=checkbox]:enabled"));
  const chooses = boxes.some((box) => !box.checked);
  boxes.forEach((box) => (box.checked = chooses));
});

on("change", "form[data-instant]", (form) => form.requestSubmit());
