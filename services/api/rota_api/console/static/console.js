// Starts the console's scripts on a signed-in page.

import { raiseAlerts } from "./alerts.js";
import "./approvals.js";
import "./chat.js";
import "./connections.js";
import { on, toast } from "./dom.js";
import { prepare } from "./forms.js";
import { refresh, stayLive } from "./live.js";
import { prepareSchedules, readGivenSentence } from "./schedule.js";

function take(name) {
  const value = sessionStorage[name] ?? "";
  delete sessionStorage[name];
  return value;
}

function settle() {
  prepare();
  prepareSchedules();
  raiseAlerts();
  const themes = document.getElementById("theme");
  if (themes) themes.value = localStorage.theme ?? "";
}

document.addEventListener("refreshed", settle);
settle();
document.documentElement.dataset.ready = "";
stayLive();

toast(take("said"));
const [sentence, box] = [take("sentence"), document.querySelector("#sentence [name=text]")];
if (box) box.value ||= sentence;
readGivenSentence();

// The first page of a visit was written before the server knew this browser's zone.
if (document.documentElement.dataset.zoneIsNew) refresh();

on("change", "#theme", ({ value }) => {
  document.documentElement.dataset.theme = localStorage.theme = value;
});
