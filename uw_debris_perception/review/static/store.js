/** The page's state: a replica of the server's records, the filters and the selection. */

import { requestJson } from "./api.js";
import { clamp } from "./dom.js";

const POLL_INTERVAL_MS = 3000;

/** Dispatches `data` after the records or filters change, `selection` after either changes, and `request`. */
class Store extends EventTarget {
  survey = null;
  items = new Map();
  /** Empty until `loadFrames` is called. */
  frames = new Map();
  completeFrameKeys = new Set();
  maps = [];
  canUndo = false;
  pendingCount = 0;
  saveError = "";
  connectionError = "";

  /** Whether the gallery shows "items" or "frames". */
  mode = "items";
  filters = { dive: "", label: "", status: "", score: 0, order: "time" };
  /** The records that pass the filters, in display order. */
  visible = [];
  selectedKeys = new Set();
  cursorIndex = 0;

  #anchorIndex = 0;
  #version = 0;
  #queue = Promise.resolve();

  get current() {
    return this.visible[this.cursorIndex];
  }

  get selected() {
    return [...this.selectedKeys].map((key) => this[this.mode].get(key));
  }

  async load() {
    await this.#request("changes");
    // Scripts, other tabs and a running surveyor also change the survey.
    setInterval(() => document.hidden || this.pendingCount || this.#poll(), POLL_INTERVAL_MS);
  }

  /** Commit an action after all earlier ones. Resolves to the server's changes, or to undefined on failure. */
  async submit(action, body = {}) {
    this.pendingCount += 1;
    this.#notify("request");
    try {
      const changes = await this.#request(`actions/${action}`, body);
      this.saveError = "";
      return changes;
    } catch (error) {
      this.saveError = `The last change was not saved. ${error.message}`;
    } finally {
      this.pendingCount -= 1;
      this.#notify("request");
    }
  }

  /** Return the "items" or "frames" that pass the dive filter, by dive and time. */
  listRecords(kind) {
    const { dive } = this.filters;
    const diveIndices = new Map(this.survey.dives.map((name, index) => [name, index]));
    const records = [...this[kind].values()].filter((record) => !dive || record.dives.includes(dive));
    return records.sort((first, second) =>
      diveIndices.get(first.dives[0]) - diveIndices.get(second.dives[0]) || first.stamp - second.stamp || first.id - second.id);
  }

  async loadFrames() {
    // On failure the server is down, which the next poll shows.
    const frames = await requestJson("frame-list").catch(() => []);
    this.frames = new Map(frames.map((frame) => [frame.key, frame]));
    this.#updateFrames();
  }

  async setMode(mode) {
    if (mode === "frames") await this.loadFrames();
    this.mode = mode;
    this.visible = [];
    this.cursorIndex = 0;
    this.#updateVisible();
  }

  setFilters(filters) {
    this.filters = filters;
    this.#updateVisible();
  }

  /** Move the cursor. `extend` selects the range from the anchor, and `toggle` adds or removes one record. */
  select(index, { extend = false, toggle = false } = {}) {
    if (!this.visible.length) return;
    this.cursorIndex = clamp(index, 0, this.visible.length - 1);
    if (!extend) this.#anchorIndex = this.cursorIndex;
    if (!toggle) {
      const [start, end] = [this.#anchorIndex, this.cursorIndex].toSorted((first, second) => first - second);
      this.selectedKeys = new Set(this.visible.slice(start, end + 1).map(({ key }) => key));
    } else if (this.selectedKeys.size > 1 && this.selectedKeys.delete(this.current.key)) {
      this.cursorIndex = this.visible.findIndex(({ key }) => this.selectedKeys.has(key));
    } else {
      this.selectedKeys.add(this.current.key);
    }
    this.#notify("selection");
  }

  /** Select those of `keys` that are visible, unless none is. */
  selectKeys(keys) {
    const candidates = new Set(keys);
    const matches = this.visible.filter(({ key }) => candidates.has(key));
    if (!matches.length) return;
    this.selectedKeys = new Set(matches.map(({ key }) => key));
    this.cursorIndex = this.#anchorIndex = this.visible.indexOf(matches[0]);
    this.#notify("selection");
  }

  async #poll() {
    this.connectionError = await this.#request("changes").then(() => "", (error) => error.message);
    this.#notify("request");
  }

  #request(path, body) {
    const send = async () => this.#applyChanges(await requestJson(path, { since: this.#version }, body));
    const result = this.#queue.then(send);
    this.#queue = result.catch(() => {});
    return result;
  }

  #applyChanges(changes) {
    if (changes.survey) {
      // A full snapshot: the first response, or the first after the server restarted.
      this.survey = changes.survey;
      this.items.clear();
    }
    this.maps = changes.maps ?? this.maps;
    this.canUndo = changes.can_undo;
    for (const item of changes.updated_items) this.items.set(item.key, item);
    for (const key of changes.removed_items) this.items.delete(key);
    if (changes.version !== this.#version) {
      this.completeFrameKeys = new Set(changes.complete_frames);
      this.#updateFrames();
      this.#version = changes.version;
      this.#updateVisible();
    }
    return changes;
  }

  #updateFrames() {
    for (const [key, frame] of this.frames) {
      const isComplete = this.completeFrameKeys.has(key);
      if (frame.isComplete !== isComplete) this.frames.set(key, { ...frame, isComplete });
    }
  }

  #updateVisible() {
    const { label, status, score, order } = this.filters;
    const cursorKey = this.current?.key;
    let records = this.listRecords(this.mode);
    if (this.mode === "items") {
      records = records.filter((item) =>
        (!label || item.label === label) && (!status || item.status === status) && (item.score ?? 1) >= score);
      if (order === "score") records.sort((first, second) => (first.score ?? 1) - (second.score ?? 1));
    }
    this.visible = records;
    // If the current record is gone, its successor takes its index.
    const cursorIndex = records.findIndex(({ key }) => key === cursorKey);
    this.cursorIndex = cursorIndex >= 0 ? cursorIndex : clamp(this.cursorIndex, 0, Math.max(records.length - 1, 0));
    this.#anchorIndex = this.cursorIndex;
    const remaining = cursorIndex >= 0
      ? records.filter(({ key }) => this.selectedKeys.has(key))
      : records.slice(this.cursorIndex, this.cursorIndex + 1);
    this.selectedKeys = new Set(remaining.map(({ key }) => key));
    this.#notify("data");
    this.#notify("selection");
  }

  #notify(type) {
    this.dispatchEvent(new Event(type));
  }
}

export const store = new Store();
