// Makes the page match a newer copy of itself, touching only what differs. So focus, scroll,
// selections and open folds stay, and a form that is being filled in is left alone.

// What the reader or a script set, which the server's copy knows nothing of.
const OURS = new Set(["open", "aria-busy"]);

// A field's ID is new in every copy, and only ties it to its label.
const idOf = (node) => node.getAttribute?.("id")?.replace(/^field-.*/, "") || null;
const isLike = (old, fresh) => old.nodeName === fresh.nodeName && idOf(old) === idOf(fresh);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], form[data-edited]") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!OURS.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!OURS.has(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(parent, freshParent) {
  const wanted = [...freshParent.childNodes];
  const ids = new Set(wanted.map(idOf));
  const known = new Map();
  for (const child of [...parent.childNodes]) {
    if (idOf(child) && ids.has(idOf(child))) known.set(idOf(child), child);
    else if (idOf(child)) child.remove();
  }
  // Moving a node would take its focus away, so what stands before it is removed instead.
  let next = parent.firstChild;
  const dropUntil = (node) => {
    while (next && next !== node) {
      const gone = next;
      next = next.nextSibling;
      known.delete(idOf(gone));
      gone.remove();
    }
  };
  for (const fresh of wanted) {
    const match = idOf(fresh) ? known.get(idOf(fresh)) : next;
    if (match && isLike(match, fresh)) {
      dropUntil(match);
      next = match.nextSibling;
      morph(match, fresh);
    } else {
      parent.insertBefore(fresh, next);
    }
  }
  dropUntil(null);
}
