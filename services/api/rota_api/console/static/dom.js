// Small things that every script does to the page.

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

// Children are nodes or plain text, never markup.
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

let toastTimer;

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 2500 + 50 * text.length);
}

// Resolves to whether the dialog was closed by its main button.
export function ask(id, texts) {
  const dialog = document.getElementById(id);
  const write = (given) => all("[data-text]", dialog).forEach((slot) => {
    slot.textContent = given[slot.dataset.text] ?? "";
  });
  write(texts);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      write({});
      resolve(dialog.returnValue === "yes");
    };
  });
}

on("click", "[data-copy]", async (button) => {
  const source = button.parentElement.querySelector("code");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.");
  } else {
    getSelection().selectAllChildren(source); // Plain HTTP has no clipboard.
  }
});
