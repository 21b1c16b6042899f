// A conversation follows its newest message, unless the reader has scrolled up.

import { on } from "./dom.js";

const NEAR_PIXELS = 160;
const page = document.documentElement;
const isThread = () => document.querySelector(".thread[data-follow]");
const follow = () => scrollTo(0, page.scrollHeight);
let wasAtEnd, height;

if (isThread() && !location.hash) follow();

document.addEventListener("refreshing", () => {
  height = page.scrollHeight;
  wasAtEnd = isThread() && scrollY + innerHeight > height - NEAR_PIXELS;
});
document.addEventListener("refreshed", () => wasAtEnd && page.scrollHeight > height && follow());
on("answered", ".composer", follow);

// On a touch screen Enter is the only way to a new line, so there the button sends.
on("keydown", ".composer textarea", (box, event) => {
  const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  if (!sends || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  if (box.value.trim()) box.form.requestSubmit();
});

// Through storage rather than the address, which proxies log.
on("click", "[data-schedule-this]", (link) => {
  sessionStorage.sentence = link.closest("form").elements.text.value;
});
