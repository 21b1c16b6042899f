// The schedule editor: reads the schedule back as it is typed, and fills it from a sentence.

import { call } from "./api.js";
import { all, make, on } from "./dom.js";
import { nameOf, read, reveal } from "./fields.js";

const PREVIEW = "POST /v1/schedules/preview";
const TYPING_PAUSE = 200;
const NAME_LENGTH = 48;

const latest = new WeakMap();
const at = (object, path) => path.split(".").reduce((value, name) => value?.[name], object);
const edited = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

function describe({ description, schedule, next, runs_per_week: weekly }) {
  const times = (timeZone) => next.map((text) => {
    const time = new Date(text);
    const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    const day = { timeZone, weekday: "short", day: "numeric", month: "short", year };
    const clock = time.toLocaleTimeString("en-GB", { timeZone, timeStyle: "short" });
    return `${time.toLocaleDateString("en-GB", day).replace(",", "")}, ${clock}`;
  }).join(" · ");
  const zone = schedule.timezone;
  const lines = [`Next: ${times(zone)}`];
  if (times() !== times(zone)) lines.push(`Your time: ${times()}`);
  const rate = weekly >= 2 ? ` · about ${Math.round(weekly)} runs a week` : "";
  return [
    make("p", "", make("strong", "", description), make("span", "soft small", ` ${zone}${rate}`)),
    ...lines.map((line) => make("p", "soft small", line)),
  ];
}

async function readBack(editor) {
  const box = editor.querySelector(".readback");
  const turn = Symbol();
  latest.set(box, turn);
  let content, isFault = false;
  try {
    content = describe(await call(PREVIEW, { schedule: at(read(editor), editor.dataset.schedule) }));
  } catch (problem) {
    const { errors, detail = "This schedule cannot be shown." } = problem;
    [content, isFault] = [[errors?.map((error) => error.message).join(" ") || detail], true];
  }
  if (latest.get(box) !== turn) return;
  box.classList.toggle("bad", isFault);
  box.replaceChildren(...content);
}

function addTime(list) {
  const last = all(".time", list).at(-1);
  last.after(last.cloneNode(true));
  return last.nextElementSibling.querySelector("input");
}

function fill(editor, schedule) {
  const prefix = editor.dataset.schedule;
  editor.querySelector(`[name="${prefix}.kind"]`).value = schedule.kind;
  editor.querySelector("[data-name$=has-holidays]").checked = Boolean(schedule.holidays);
  reveal(editor);
  for (const list of all("fieldset[data-times]:enabled", editor)) {
    all(".time", list).slice(1).forEach((time) => time.remove());
    schedule.times.slice(1).forEach(() => addTime(list));
  }
  all("[data-unit]", editor).forEach((unit) => (unit.value = 1));
  const seen = {};
  for (const field of all("[name]:enabled", editor)) {
    let value = at(schedule, nameOf(field).slice(prefix.length + 1));
    if (field.type === "checkbox") {
      field.checked = (value ?? []).map(String).includes(field.value);
      continue;
    }
    if (Array.isArray(value)) value = value[(seen[field.name] = (seen[field.name] ?? -1) + 1)];
    // A preview fills in "from now" as the start, which is what an empty field means too.
    if (field.name.endsWith("starts_at") && new Date(value) <= new Date()) value = null;
    if (field.type === "datetime-local") value = value?.slice(0, 16);
    if (field.name.endsWith("timezone")) value ??= field.value;
    field.value = value ?? "";
  }
  edited(editor);
}

function nameFrom(instruction) {
  const clause = instruction.split(/[.,;:]\s|\n| and /)[0].replace(/\.$/, "");
  const name = clause.length > NAME_LENGTH ? clause.slice(0, NAME_LENGTH).replace(/\s\S*$/, "") : clause;
  return name.charAt(0).toUpperCase() + name.slice(1);
}

async function fillFromSentence(box) {
  const form = document.getElementById("routine-form");
  const editor = form.querySelector("[data-schedule]");
  const { instruction, name } = form.elements;
  const text = box.elements.text.value.trim();
  const note = box.querySelector(".status");
  if (!text) return;
  try {
    const timezone = editor.querySelector("[name$=timezone]").value;
    const reading = await call(PREVIEW, { text, timezone });
    if (reading.instruction) {
      instruction.value = reading.instruction;
      if (!name.value || name.value === name.dataset.filled) {
        name.value = name.dataset.filled = nameFrom(reading.instruction);
      }
    }
    if (reading.schedule) {
      form.elements["start.kind"].value = "schedule";
      reveal(form);
      fill(editor, reading.schedule);
    }
    edited(instruction);
    note.textContent = reading.note ?? (reading.schedule ? "Filled in. Check it below." : "No time was found, so choose one below.");
  } catch (problem) {
    instruction.value ||= text;
    note.textContent = problem.errors?.[0]?.message ?? problem.detail;
  }
}

export function prepareSchedules() {
  all("[data-schedule]:enabled .readback:empty").forEach((box) => readBack(box.closest("[data-schedule]")));
}

export function readGivenSentence() {
  const box = document.getElementById("sentence");
  if (box) fillFromSentence(box);
}

on("input", "form", (form, { target }) => {
  const editor = target.closest("[data-schedule]");
  if (!editor) return prepareSchedules();
  clearTimeout(latest.get(editor));
  latest.set(editor, setTimeout(readBack, TYPING_PAUSE, editor));
});
on("submit", "#sentence", (box, event) => {
  event.preventDefault();
  fillFromSentence(box);
});
on("click", "[data-days]", (button) => {
  const days = button.dataset.days.split(" ");
  all("input", button.closest(".field")).forEach((day) => (day.checked = days.includes(day.value)));
  edited(button);
});
on("click", "[data-add-time]", (button) => {
  Object.assign(addTime(button.closest("[data-times]")), { value: "" }).focus();
});
on("click", "[data-remove-time]", (button) => {
  const add = button.closest("[data-times]").querySelector("[data-add-time]");
  button.closest(".time").remove();
  add.focus();
  edited(add);
});
