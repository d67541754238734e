// The History dialog: attempts and earlier drafts, any of which can be restored.
import { api, post } from "./api.js";
import { $ } from "./elements.js";
import { checked } from "./notice.js";

// `restore` puts a text in the editor.
export function setUpHistory(levelPath, editor, draft, restore) {
  const dialog = $("#attempts");
  const list = $("#attempts > ol");

  async function addPage(start) {
    const reply = checked(await post(`${levelPath}/history?start=${start}`, { code: editor.text() }));
    if (!reply) return dialog.close();
    if (!start) list.replaceChildren();
    $("#earlier")?.parentElement.remove();
    const count = list.childElementCount;
    list.insertAdjacentHTML("beforeend", reply.html);
    if (start) list.children[count]?.querySelector("button")?.focus();
    else if (!dialog.open) dialog.showModal();
  }

  $("#history").addEventListener("click", async () => {
    await draft.save();
    addPage(0);
  });
  list.addEventListener("click", async ({ target }) => {
    const { start, restore: attempt, version } = target.dataset;
    if (start) return addPage(Number(start));
    if (!attempt && !version) return;
    const reply = checked(await api(attempt ? `attempts/${attempt}/code` : `${levelPath}/versions/${version}`));
    dialog.close();
    if (reply) restore(reply.code);
  });
}
