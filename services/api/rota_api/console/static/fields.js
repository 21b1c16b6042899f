// A form's fields as a JSON body. A name is a dotted path, and ends in [] to gather a list.
//
//   data-as     how the text is read: one of READERS
//   data-empty  what an empty field sends: "null", or "nothing"
//   data-when   on a fieldset, "name:a b" keeps it only while that field is a or b

import { Verbatim } from "./api.js";
import { all } from "./dom.js";

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

const READERS = {
  json(text) {
    try {
      return new Verbatim(text);
    } catch (error) {
      throw `This is not JSON: ${error.message}`;
    }
  },
  jsonOrText(text) {
    return /^\s*[[{]/.test(text) ? READERS.json(text) : text;
  },
  number(text, field) {
    const unit = field.parentElement.querySelector("[data-unit]")?.value ?? 1;
    return Number((Number(text) * unit).toPrecision(15));
  },
  words: (text) => text.split(/[\s,;]+/).filter(Boolean),
  lines,
  pairs: (text) => Object.fromEntries(lines(text).map((line) => {
    const [, name, value] = line.match(/^(.+?)\s*:\s*(.*)$/) ?? [];
    if (!name) throw "Write each line as a name, a colon and a value.";
    return [name, value];
  })),
  prices: (text) => Object.fromEntries(lines(text).map((line) => {
    const [, model, input, output] = line.match(/^(\S+)\s+\$?(\d*\.?\d+)\s+\$?(\d*\.?\d+)$/) ?? [];
    if (!model) throw "Write each line as a model and two prices, such as: small 0.25 1.5";
    return [model, { input: Number(input), output: Number(output) }];
  })),
  daysFromNow: (text) => new Date(Date.now() + text * 86_400_000).toISOString(),
};

export const fieldsOf = (root) => [...root.elements].filter((each) => each.matches("[name]:enabled"));

function valueOf(field) {
  const { as, empty, exact } = field.dataset;
  if (field.validity.badInput) throw "This is incomplete, or not a number.";
  if (field.type === "checkbox" && !field.name.endsWith("[]")) return field.checked;
  if (/checkbox|radio/.test(field.type) && !field.checked) return undefined;
  if (!field.value.trim() && (empty || field.type === "number")) {
    return empty === "null" ? null : undefined;
  }
  // A field can show less than was stored, such as a time without its microseconds.
  if (exact && field.value === field.defaultValue) return JSON.parse(exact);
  return as ? READERS[as](field.value, field) : field.value;
}

// Throws a problem, as the API would, for text that cannot be read.
export function read(root) {
  const body = Object.create(null);
  const errors = [];
  for (const field of fieldsOf(root)) {
    const isList = field.name.endsWith("[]");
    const path = field.dataset.path ? JSON.parse(field.dataset.path) : nameOf(field).split(".");
    const last = path.pop();
    const owner = () => path.reduce((object, name) => (object[name] ??= Object.create(null)), body);
    try {
      const value = valueOf(field);
      if (isList && !field.dataset.empty) owner()[last] ??= [];
      if (value === undefined) continue;
      if (isList) (owner()[last] ??= []).push(value);
      else owner()[last] = value;
    } catch (message) {
      errors.push({ field: nameOf(field), message });
    }
  }
  if (errors.length) throw { errors };
  return body;
}

export const nameOf = (field) => field.name.replace(/\[\]$/, "");

// Choices that only steer the form have data-name, and are not sent.
export function reveal(root = document) {
  for (const part of all("[data-when]", root)) {
    const [name, wanted] = part.dataset.when.split(":");
    const choice = all(`[name="${name}"], [data-name="${name}"]`, part.form).find(
      (each) => each.type !== "radio" || each.checked,
    );
    const value = choice.type === "checkbox" ? (choice.checked ? "on" : "off") : choice.value;
    part.hidden = part.disabled = !wanted.split(" ").includes(value);
  }
}
