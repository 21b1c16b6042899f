// A card that has just moved takes no clicks, which were meant for what was there before.

import { all } from "./dom.js";

const SETTLING = 600;
const places = () => all(".approval:has(.decide)").map((card) => [card.id, card.offsetTop]).join();
let before, timer;

document.addEventListener("refreshing", () => (before = places()));
document.addEventListener("refreshed", () => {
  if (places() === before) return;
  document.body.classList.add("shifting");
  clearTimeout(timer);
  timer = setTimeout(() => document.body.classList.remove("shifting"), SETTLING);
});
