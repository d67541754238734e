// Saves what is typed. Until the server has a text, this browser keeps it.
//
// Every change comes through `changed`, which also notices a text that is about to be lost. The
// server keeps each text that it is sent as a version, whether or not that becomes the draft.
//
// If two pages disagree, the student chooses. In an exam, the server takes the text typed last.
import { api, post } from "./api.js";

const PAUSE_MS = 600;
const LONGEST_MS = 4000;
// Near an exam's end, typing waits no longer than this to be saved, or to be tried again.
const HURRIED_MS = 1000;
const RETRY_MS = 3000;
// Deleting more characters than this is no small correction, so the text before it is kept.
const MAX_CORRECTION = 12;
// A browser finishes a request after its page has closed only if the request is small.
const MAX_KEEPALIVE_CHARACTERS = 15_000;
const CONFLICT = 409;
const TOO_LARGE = 413;

// Returns how many characters of the old text lie between what the two share at their ends.
function removedLength(oldText, newText) {
  const shortest = Math.min(oldText.length, newText.length);
  let start = 0;
  while (start < shortest && oldText[start] === newText[start]) start++;
  let end = 0;
  while (start + end < shortest && oldText.at(-1 - end) === newText.at(-1 - end)) end++;
  return oldText.length - start - end;
}

// What one page has yet to send: the `earlier` texts, and `code`, which was typed over the version
// `base`. `code` is null once it is saved. `unanswered` is a text whose save got no reply.
// `typedAt` is by this computer's date, which may be wrong, so only the time since then is sent.
class Unsent {
  constructor(level, { title = level, code = null, base, earlier = [], unanswered = null, typedAt, page }) {
    Object.assign(this, { level, title, code, base, earlier, unanswered, typedAt, page });
  }

  get isEmpty() {
    return this.code === null && !this.earlier.length;
  }

  // Sends the earlier texts and then the code. Returns the last reply, and the code that was sent.
  async send() {
    const path = `levels/${encodeURIComponent(this.level)}`;
    while (this.earlier.length) {
      const reply = await post(`${path}/versions`, { code: this.earlier[0] });
      if (!reply.kept && reply.status !== TOO_LARGE) return { reply };
      this.earlier.shift();
    }
    const { code } = this;
    if (code === null) return { reply: { status: 200 } };

    const options = { method: "PUT", keepalive: code.length < MAX_KEEPALIVE_CHARACTERS };
    const before = this.unanswered;
    this.unanswered ??= code;
    const age = this.typedAt && (Date.now() - this.typedAt) / 1000;
    const reply = await post(`${path}/draft`, { code, base: this.base, age, page: this.page }, options);
    if (reply.status) this.unanswered = null;
    if (reply.status === CONFLICT && reply.code === before) {
      this.base = reply.version;  // The other text is our own.
      return this.send();
    }
    return { reply, code };
  }
}

// Sends what this person's closed pages had not, on any level. Says whether there was anything,
// and gives the title of a level whose text became only a version. Also says whether a text was `refused`,
// or is still `unsent`. What was typed in the last `quietMs` is left to its own page, as is `except`.
export async function sendLeftovers(storage, owner, { quietMs = 0, except } = {}) {
  const prefix = `draft ${owner} `;
  const found = { any: false, onlyInHistory: null, refused: false, unsent: false };
  for (const name of Object.keys(localStorage).filter(name => name.startsWith(prefix) && name !== except)) {
    const stored = localStorage[name];
    const value = storage.get(name);
    if (!value || Math.abs(Date.now() - value.typedAt) < quietMs) continue;
    const unsent = new Unsent(name.split(" ")[2], value);
    const { reply } = await unsent.send();
    if (reply.status !== 200 && !reply.kept) {
      found.unsent ||= unsent.code !== null;
      continue;
    }
    found.refused ||= Boolean(reply.error);
    found.any = true;
    if (reply.status !== 200) found.onlyInHistory = unsent.title;
    // Its page may be open after all, and have stored more.
    if (localStorage[name] === stored) localStorage.removeItem(name);
  }
  return found;
}

export class Draft {
  // `on` has status(word, reason), refused(reason), conflict(isThere) and taken(), for a text from
  // elsewhere. In an exam, settled(keptMine) says how the server ended a conflict.
  constructor(state, editor, storage, on) {
    Object.assign(this, { editor, storage, on });
    this.path = `levels/${encodeURIComponent(state.level)}/draft`;
    this.name = `draft ${state.owner} ${state.level} ${Math.random()}`;
    this.unsent = new Unsent(state.level, { title: state.title, base: state.version, page: this.name });
    // The draft that the server has in place of ours, if the two are in conflict.
    this.other = null;
    // The last text, and the text before the deletions that led to it.
    this.last = editor.text();
    this.fullest = this.last;
    this.isInBrowser = true;
    this.isHurried = false;
    this.isInExam = Boolean(state.exam);
    // Whether the editor's text came from another page, and has not been typed in since.
    this.isFromElsewhere = false;

    addEventListener("online", () => this.save());
    addEventListener("signedout", () => { this.isSignedOut = true; });
    addEventListener("beforeunload", event => this.isInBrowser || event.preventDefault());
    document.addEventListener("visibilitychange", () => document.hidden && this.save());
  }

  changed() {
    const text = this.editor.text();
    if (this.isSignedOut || text === this.last) return;
    if (removedLength(this.fullest, text) > MAX_CORRECTION) {
      this.keepAsVersion(this.fullest);
      this.fullest = text;
    } else if (!removedLength(this.last, text)) {
      this.fullest = text;
    }
    this.last = text;
    this.isFromElsewhere = false;
    Object.assign(this.unsent, { code: text, typedAt: Date.now() });
    this.keepInBrowser();

    if (this.other?.code === text) this.resolve(false);
    this.on.status("saving");
    this.since ??= Date.now();
    this.saveIn(Math.min(PAUSE_MS, this.since + (this.isHurried ? HURRIED_MS : LONGEST_MS) - Date.now()));
  }

  // Puts another text in the editor, and returns the one that was there.
  replace(text) {
    const before = this.editor.text();
    this.keepAsVersion(before);
    this.fullest = text;
    this.editor.replace(text);
    this.changed();
    this.save();
    return before;
  }

  keepAsVersion(text) {
    if (!this.unsent.earlier.includes(text)) this.unsent.earlier.push(text);
  }

  keepInBrowser() {
    this.isInBrowser = this.unsent.isEmpty || this.storage.set(this.name, this.unsent);
    if (this.unsent.isEmpty) localStorage.removeItem(this.name);
  }

  saveIn(milliseconds) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), milliseconds);
  }

  // Makes one request at a time.
  inTurn(action) {
    this.queue = Promise.resolve(this.queue).then(action);
    return this.queue;
  }

  // Says whether the editor's text is now the server's draft.
  save() {
    return this.inTurn(() => this.send());
  }

  async send() {
    if (this.isSignedOut) return false;
    if (this.unsent.isEmpty) return !this.other && !this.refusal;
    this.since = null;
    const sending = this.unsent.send();
    this.keepInBrowser();
    const { reply, code } = await sending;
    if (this.isSignedOut) return false;

    const isWithServer = reply.status === 200 || reply.kept;
    if (code !== undefined && isWithServer) this.tookIn(code, reply);
    this.keepInBrowser();
    if (isWithServer) {
      const word = this.other ? "conflict" : this.unsent.isEmpty ? "saved" : "saving";
      if (this.refusal) this.on.refused(this.refusal);
      else this.on.status(word);
    } else {
      this.on.status(this.isInBrowser ? "offline" : "unsafe", reply.error);
      if (reply.status !== TOO_LARGE) this.saveIn(this.isHurried ? HURRIED_MS : RETRY_MS);
    }
    if (this.isInExam && reply.status === CONFLICT) return this.unsent.isEmpty || this.send();
    return reply.status === 200 && !this.other;
  }

  // The server has this code: as the draft, or else only as a version.
  tookIn(code, reply) {
    if (this.unsent.code === code) this.unsent.code = null;
    this.refusal = reply.error;
    if (reply.status === 200) {
      this.unsent.base = reply.version;
    }
    if (!this.isInExam) {
      this.other = reply.status === CONFLICT ? reply : null;
      this.on.conflict(Boolean(this.other));
    } else if (reply.replaced) {
      this.on.settled(true);
    } else if (reply.status === CONFLICT && this.unsent.code === null) {
      this.take(reply);
      this.on.settled(false);
    }
  }

  // Shows a text that was saved elsewhere, unless the student has typed over the old one.
  pull() {
    return this.inTurn(async () => {
      const isUnchanged = () => this.unsent.code === null && !this.other && !this.refusal;
      if (this.refusal) {
        // The level was closed, and may have opened again.
        this.unsent.code = this.editor.text();
        await this.send();
      }
      if (this.isSignedOut || !isUnchanged()) return;
      const reply = await api(this.path);
      if (reply.status === 200 && reply.version !== this.unsent.base && isUnchanged()) this.take(reply);
    });
  }

  take({ code, version }) {
    Object.assign(this, { last: code, fullest: code, isFromElsewhere: true });
    Object.assign(this.unsent, { code: null, base: version });
    if (this.editor.text() !== code) this.editor.replace(code);
    this.keepInBrowser();
    this.on.status("saved");
    this.on.taken();
  }

  // Ends a conflict. The text that is given up stays in History.
  resolve(keepMine) {
    const { other } = this;
    if (!other) return;
    this.other = null;
    this.on.conflict(false);
    if (keepMine) {
      Object.assign(this.unsent, { code: this.editor.text(), base: other.version });
    } else {
      this.keepAsVersion(this.editor.text());
      this.take(other);
    }
    this.keepInBrowser();
    this.save();
  }
}
