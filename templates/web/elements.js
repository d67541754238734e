// Finding and making the page's elements.
export const $ = selector => document.querySelector(selector);

// Properties are set as they are, so a text never becomes HTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Shows HTML from the server, and says whether it is new. The focus stays where it was.
const shownHtml = new WeakMap();
export function showHtml(box, html) {
  if (shownHtml.get(box) === html) return false;
  const focused = [...box.querySelectorAll("a, button")].indexOf(document.activeElement);
  // A box around this one no longer has the HTML that it was given.
  for (let outer = box.parentElement; outer; outer = outer.parentElement) shownHtml.delete(outer);
  shownHtml.set(box, html);
  box.innerHTML = html;
  box.querySelectorAll("a, button")[focused]?.focus({ preventScroll: true });
  return true;
}
