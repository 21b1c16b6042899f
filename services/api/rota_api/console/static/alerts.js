// Browser notifications. The server lists only the notices that deserve one.

import { call } from "./api.js";
import { all, on } from "./dom.js";

const isOffered = "Notification" in window;

export function raiseAlerts() {
  const mayAsk = isOffered && Notification.permission === "default";
  all("[data-ask-alerts]").forEach((button) => (button.hidden = !mayAsk));
  const key = `rota-alerted-${document.querySelector("meta[name=member]").content}`;
  const alerts = all("#alerts a").reverse(); // Oldest first. Their IDs sort by age.
  const [seen, newest] = [localStorage[key], alerts.at(-1)?.dataset.id ?? ""];
  if (seen === undefined || newest > seen) localStorage[key] = newest;
  if (seen === undefined || !isOffered || Notification.permission !== "granted") return;
  for (const alert of alerts.filter((each) => each.dataset.id > seen)) {
    try {
      const shown = new Notification("Rota", { body: alert.textContent, tag: alert.dataset.id });
      shown.onclick = () => {
        window.focus();
        location.assign(alert.href);
      };
    } catch {
      return; // Android's browsers allow them only from a service worker.
    }
  }
}

on("click", "[data-ask-alerts]", () => Notification.requestPermission().then(raiseAlerts));

on("click", "a[data-notice]", async (link, event) => {
  const isHere = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (isHere) event.preventDefault();
  await call("POST /v1/notices/read", { ids: [link.dataset.notice] }).catch(() => {});
  if (isHere) location.assign(link.href);
});
