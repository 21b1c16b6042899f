// Showing a refusal beside the fields that it is about.

import { all, make } from "./dom.js";
import { fieldsOf, nameOf } from "./fields.js";

let shown = 0;

export function say(form, text, isFault = false) {
  const status = form.querySelector(".status");
  if (!status) return false;
  status.textContent = text;
  status.classList.toggle("fault", isFault);
  return true;
}

export function clearFaults(root) {
  all(".field > .fault", root).forEach((fault) => fault.remove());
  for (const field of all("[aria-invalid]", root)) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-errormessage");
  }
}

function fieldFor(form, path) {
  const fields = fieldsOf(form).filter((field) => field.closest(".field"));
  const within = (inner, outer) => `${inner}.`.startsWith(`${outer}.`);
  return (
    fields.find((field) => within(path, nameOf(field))) ??
    fields.find((field) => within(nameOf(field), path) && !field.name.endsWith(".kind"))
  );
}

// Returns what no field could show.
export function showFaults(form, problem) {
  const { code, detail } = problem;
  const errors = code === "name_taken" ? [{ field: "name", message: detail }] : problem.errors;
  if (!errors?.length) return detail ?? "Something went wrong. Try again.";
  const unplaced = [];
  for (const { field: path, message } of errors) {
    const field = fieldFor(form, path);
    if (!field) {
      unplaced.push(path ? `${path}: ${message}` : message);
      continue;
    }
    const fault = Object.assign(make("p", "fault", message), { id: `fault-${++shown}` });
    field.closest(".field").append(fault);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-errormessage", fault.id);
    all("details", form).forEach((fold) => (fold.open ||= fold.contains(field)));
  }
  form.querySelector("[aria-invalid]")?.focus();
  return unplaced.join(" ") || "Not saved. Check the marked fields.";
}
