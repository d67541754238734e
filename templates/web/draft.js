// Saves what is typed. Until the server has it, this browser does; and no other text is ever
// replaced without the student's word.
const PAUSE_MS = 600, LONGEST_MS = 4000, RETRY_MS = 3000;

export class Draft {
  // `on` has status(word, reason), conflict(isThere) and taken(), for a text from elsewhere.
  constructor(state, editor, api, on) {
    Object.assign(this, { editor, api, on, saved: state.code, version: state.version, other: null });
    this.path = `levels/${encodeURIComponent(state.level)}/draft`;
    this.prefix = `draft ${state.owner} ${state.level} `;
    this.key = this.prefix + Math.random();
    this.recover();
    setInterval(() => this.pull(), state.alone ? 1000 : 30000);
    addEventListener("focus", () => this.pull());
    addEventListener("online", () => this.save());
    document.addEventListener("visibilitychange", () => document.hidden ? this.save() : this.pull());
  }

  get isDirty() { return this.editor.text() !== this.saved; }

  // What a page that was closed or cut off had not yet saved.
  recover() {
    for (const key of Object.keys(localStorage).filter(key => key.startsWith(this.prefix))) {
      const { code, base } = JSON.parse(localStorage[key]);
      localStorage.removeItem(key);
      if (code === this.saved) continue;
      if (base !== this.version) this.disagree({ code: this.saved, version: this.version });
      this.version = base;
      this.editor.replace(code);
      return this.changed();
    }
  }

  keep() {
    try {
      if (this.isDirty) localStorage[this.key] = JSON.stringify({ code: this.editor.text(), base: this.version });
      else localStorage.removeItem(this.key);
    } catch { /* Storage is full. The server still gets it. */ }
  }

  changed() {
    this.keep();
    if (!this.isDirty) return;
    this.on.status("saving");
    this.since ??= Date.now();
    this.later(Math.min(PAUSE_MS, this.since + LONGEST_MS - Date.now()));
  }

  later(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), ms);
  }

  // One request at a time. Says whether the server now has the text.
  save() { return this.queue = Promise.resolve(this.queue).then(() => this.send()); }

  async send() {
    if (this.other) return false;
    if (!this.isDirty) return true;
    const code = this.editor.text();
    this.since = null;
    const reply = await this.api(this.path, { method: "PUT", keepalive: code.length < 15000, body: JSON.stringify({ code, base: this.version }) });
    if (reply.status === 200) {
      Object.assign(this, { saved: code, version: reply.version });
      this.keep();
      this.on.status(this.isDirty ? "saving" : "saved");
    } else if (reply.status === 409) {
      this.disagree(reply);
    } else {
      this.on.status("offline", reply.error);
      if (reply.status !== 413) this.later(RETRY_MS);
    }
    return reply.status === 200;
  }

  pull() {
    this.queue = Promise.resolve(this.queue).then(async () => {
      if (document.hidden || this.isDirty || this.other) return;
      const reply = await this.api(this.path);
      if (reply.status === 200 && reply.version !== this.version && !this.isDirty) this.take(reply);
    });
  }

  take({ code, version }) {
    Object.assign(this, { saved: code, version });
    if (this.isDirty) this.editor.replace(code);
    this.keep();
    this.on.status("saved");
    this.on.taken();
  }

  disagree(other) {
    this.other = other;
    this.on.conflict(true);
  }

  // Returns the text that was given up.
  resolve(keepMine) {
    const other = this.other, mine = this.editor.text();
    this.other = null;
    this.on.conflict(false);
    if (!keepMine) this.take(other);
    else Object.assign(this, { saved: other.code, version: other.version }).save();
    return keepMine ? other.code : mine;
  }
}
