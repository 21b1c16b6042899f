// Keeps the page current. Events say when to look, and the page itself is fetched again.

import { morph } from "./morph.js";

const SECOND = 1000;
// Some changes have no event, such as a transcript's next step, and the bus can be down.
const SWEEP = { busy: 1.5 * SECOND, quiet: 20 * SECOND, hidden: 60 * SECOND };
// However busy the account, a tab asks no more often than this.
const REST = { visible: 0.7 * SECOND, hidden: 5 * SECOND };
// A notice is written a moment after the event that caused it.
const AFTERMATH = 2 * SECOND;

let asked = 0;
let askedAt = 0;
let dueAt = Infinity;
let timer;
let aftermath;

function refreshIn(delay) {
  const at = Math.max(Date.now() + delay, askedAt + REST[document.visibilityState]);
  if (at >= dueAt) return;
  clearTimeout(timer);
  dueAt = at;
  timer = setTimeout(refresh, at - Date.now());
}

function sweepLater() {
  const isBusy = document.querySelector("[data-busy]");
  refreshIn(document.hidden ? SWEEP.hidden : isBusy ? SWEEP.busy : SWEEP.quiet);
}

export async function refresh() {
  const turn = ++asked;
  clearTimeout(timer);
  [askedAt, dueAt] = [Date.now(), Infinity];
  try {
    const answer = await fetch(location.href, { headers: { "X-Rota-Refresh": "1" } });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.getElementById("page");
    const isEditing = document.querySelector("form[data-api][data-edited]");
    if (turn !== asked || answer.status >= 500 || (isEditing && !answer.ok)) return;
    if (!fresh) return answer.redirected && !isEditing && location.reload(); // Signed out.
    const meta = (source, name) => source.querySelector(`meta[name=${name}]`);
    // Another tab may have switched accounts, and what is typed here was not meant for that one.
    if (meta(page, "member").content !== meta(document, "member").content) return location.reload();
    meta(document, "csrf").content = meta(page, "csrf").content;
    document.title = page.title;
    document.dispatchEvent(new Event("refreshing"));
    morph(document.getElementById("page"), fresh);
    document.dispatchEvent(new Event("refreshed"));
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // Offline: the next sweep tries again.
  } finally {
    sweepLater();
  }
}

function changed() {
  refreshIn(0);
  clearTimeout(aftermath);
  aftermath = setTimeout(() => refreshIn(0), AFTERMATH);
}

function listen(hear) {
  const stream = new EventSource("/live");
  stream.onmessage = hear;
  // A browser reconnects by itself after a break, but not after an error status.
  stream.onerror = () => {
    if (stream.readyState === EventSource.CLOSED) setTimeout(listen, 5 * SECOND, hear);
  };
  return stream;
}

export function stayLive() {
  // Browsers allow six connections to a host, so one tab listens for all of them.
  if (navigator.locks) {
    const name = `rota-live-${document.querySelector("meta[name=member]").content}`;
    const tabs = Object.assign(new BroadcastChannel(name), { onmessage: changed });
    navigator.locks.request(name, () => new Promise(() => listen(() => {
      tabs.postMessage("changed");
      changed();
    })));
  } else {
    let stream = listen(changed);
    document.addEventListener("visibilitychange", () => {
      stream.close();
      if (!document.hidden) stream = listen(changed);
    });
  }
  document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));
  sweepLater();
}
