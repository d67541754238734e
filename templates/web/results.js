// The two panes under the editor: the verdict of Evaluate, and the output of Run.
import { $, element, showHtml } from "./elements.js";

const PANES = ["verdict", "output"];

export function showPane(name) {
  $("#results").hidden = false;
  $(`#show-${name}`).hidden = false;
  for (const pane of PANES) {
    $(`#${pane}-pane`).hidden = pane !== name;
    $(`#show-${pane}`).ariaPressed = pane === name;
  }
}

// On a phone, the panes are below the screen.
export function scrollToResults() {
  $("#results").scrollIntoView({ block: innerWidth > 800 ? "nearest" : "start" });
}

// The text above the findings of a verdict's HTML, with its status and its score.
export function verdictOf(verdictHtml) {
  return element("template", { innerHTML: verdictHtml }).content.querySelector("header")?.textContent;
}

// Shows the findings of a verdict's HTML, and says whether they are new. The rest of the verdict
// stays as the student has it, with its open cases and its scroll position.
export function replaceFindings(verdictHtml) {
  const box = $("#findings");
  const fresh = element("template", { innerHTML: verdictHtml }).content.querySelector("#findings");
  if (!box || !fresh || fresh.textContent === box.textContent) return false;
  const hadFocus = box.contains(document.activeElement);
  showHtml(box, fresh.innerHTML);
  if (hadFocus && !box.contains(document.activeElement)) $("#verdict").focus({ preventScroll: true });
  return true;
}

// Makes each place of a finding a link to its line. With tabs, the link also names its file.
export function linkFaults(faults, paths) {
  const findings = document.querySelectorAll("#verdict .finding");
  for (const { finding, file, line } of faults) {
    const paragraph = findings[finding];
    const place = `${file}:${line}`;
    const isInOtherFile = paths.length && file !== paths[0];
    const link = isInOtherFile ? linkOver(paragraph, place) : paragraph.querySelector("a:not([data-line])");
    if (!link) continue;
    Object.assign(link.dataset, { file, line });
    if (paths.length) link.textContent = place;
  }
}

// Puts a link in place of some words of a paragraph, and returns it.
function linkOver(paragraph, words) {
  const text = [...paragraph.childNodes].find(node => node.nodeType === Node.TEXT_NODE && node.data.includes(words));
  if (!text) return null;
  const found = text.splitText(text.data.indexOf(words));
  found.splitText(words.length);
  const link = element("a", { href: "#editor" });
  found.replaceWith(link);
  return link;
}

for (const pane of PANES) $(`#show-${pane}`).addEventListener("click", () => showPane(pane));
