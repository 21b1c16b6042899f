// Shows what testing a connection found: whether it works, and a server's tools.

import { make, on } from "./dom.js";

const TONES = { read: "good", write: "warn", spend: "bad" };

function toolRow({ name, effect, description }) {
  const text = make("div", "grow", make("code", "", name), make("p", "soft small", description ?? ""));
  return make("li", "", text, make("span", `badge ${TONES[effect]}`, effect));
}

on("answered", "#connection-test", (form, { detail: { ok, message, tools } }) => {
  form.querySelector("output").replaceChildren(
    make("p", `banner ${ok ? "good" : "bad"}`, message),
    make("ul", "rows bare", ...(tools ?? []).map(toolRow)),
  );
});
