// Keeps the staff's page of an exam up to date. The focus stays on its student's row.
import { $ } from "./elements.js";

const REFRESH_MS = 3000;

setInterval(async () => {
  if (document.hidden) return;
  const reply = await fetch(location.pathname, { redirect: "error" }).catch(() => null);
  $("#offline").hidden = Boolean(reply?.ok);
  if (!reply?.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  const parts = page => [...page.querySelectorAll("#counts, #sittings td")];
  const [shown, newer] = [parts(document), parts(fresh)];
  if (shown.length !== newer.length) return location.reload();
  // Only what has changed is replaced, so a selection or the focus elsewhere stays.
  shown.forEach((part, index) => part.isEqualNode(newer[index]) || part.replaceWith(newer[index]));
}, REFRESH_MS);
