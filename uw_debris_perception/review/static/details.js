/** The side panel: the current record's frame, views, editable fields and metadata. */

import { buildUrl, requestJson } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { capitalize, formatChange, formatCount, formatLabel, formatScore, formatStatus, formatTime } from "./format.js";
import { FrameView } from "./frame-view.js";
import { store } from "./store.js";

const FIELD_NAMES = ["label", "category", "note"];

/** `row` has the columns of items.csv. */
function listItemMetadata(item, row) {
  const formatMeters = (value, prefix = "") => value != null && `${prefix}${value.toFixed(2)} m`;
  const coordinates = row.fix_of && `${row.latitude.toFixed(6)}, ${row.longitude.toFixed(6)}`;
  return {
    Seen: formatTime(row.first_seen),
    Score: row.score == null ? "Drawn" : `${formatScore(row.score)} in ${formatCount(row.sightings, "frame")}`,
    [row.fix_of === "vehicle" ? "Vehicle" : "Position"]: coordinates,
    Error: formatMeters(row.position_error_m, "± "),
    Size: row.width_m != null && `${row.width_m.toFixed(2)} × ${row.height_m.toFixed(2)} m`,
    Depth: formatMeters(row.depth_m),
    Dive: store.survey.dives.length > 1 && item.dives.join(", "),
    Change: formatChange(row.change),
    Detected: row.detected_label && row.detected_label !== row.label && formatLabel(row.detected_label),
    Class: row.class_name !== row.detected_label && row.class_name,
  };
}

const listFrameMetadata = (frame) => ({ Time: formatTime(frame.time), Dive: frame.dives[0], File: frame.name });

class Details {
  /** The frames that show the current record, best first. */
  frames = [];
  #frameIndex = 0;
  #recordKey = null;
  #preview = new FrameView(getElement("preview"));
  /** Resolves once `frames` belongs to the current record. */
  loading = Promise.resolve();

  constructor() {
    for (const name of FIELD_NAMES) this.#bindField(name);
    store.addEventListener("selection", () => this.#render());
  }

  get frame() {
    return this.frames[this.#frameIndex];
  }

  showView(index) {
    this.#frameIndex = (index + this.frames.length) % this.frames.length || 0;
    const { current } = store;
    if (this.frame) this.#preview.draw(this.frame, (box) => store.mode === "items" && box.item === current.key);
    else this.#preview.clear();
    for (const [buttonIndex, button] of [...getElement("views").children].entries()) {
      button.ariaPressed = buttonIndex === this.#frameIndex;
    }
  }

  stepView(step) {
    this.showView(this.#frameIndex + step);
  }

  #bindField(name) {
    const field = getElement(name);
    // A click on another card moves the selection, and must not redirect the text that was typed before it.
    let keys = null;
    field.addEventListener("input", () => (keys ??= [...store.selectedKeys]));
    field.addEventListener("blur", () => (keys = null));
    field.addEventListener("change", () => {
      store.submit("update", { items: keys ?? [...store.selectedKeys], changes: { [name]: field.value } });
      getElement("gallery").focus();
    });
    field.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") field.value = field.dataset.savedValue;
      if (key === "Escape" || (key === "Enter" && name === "note")) getElement("gallery").focus();
    });
  }

  #render() {
    const { current, selected } = store;
    const isItem = store.mode === "items";
    const title = current ? `${isItem ? "Item" : "Frame"} ${current.id}` : "Nothing selected";
    getElement("details-title").textContent = selected.length > 1 ? `${title} and ${selected.length - 1} more` : title;
    const badge = getElement("details-status");
    badge.dataset.status = isItem ? current?.status : "accepted";
    badge.textContent = isItem && current ? formatStatus(current) : current?.isComplete ? "Complete" : "";
    if (isItem) this.#renderFields(selected);
    this.loading = this.#load(current, isItem);
  }

  #renderFields(items) {
    const categories = new Set([...store.survey.categories, items[0]?.category].filter(Boolean));
    const categoryField = getElement("category");
    if (categoryField.length !== categories.size + 1 || !categories.has(categoryField.lastChild.value)) {
      categoryField.replaceChildren(new Option("No category", ""),
        ...[...categories].map((name) => new Option(capitalize(name), name)));
    }
    for (const name of FIELD_NAMES) {
      const field = getElement(name);
      const values = new Set(items.map((item) => item[name]));
      field.disabled = !items.length;
      if (document.activeElement !== field) field.value = field.dataset.savedValue = values.size === 1 ? items[0][name] : "";
    }
  }

  async #load(record, isItem) {
    // On failure the record was merged or the server is down, and the next poll shows either.
    const parameters = { [isItem ? "item" : "frame"]: record?.key };
    const { row, frames = [] } = (record && (await requestJson("details", parameters).catch(() => null))) ?? {};
    if (record !== store.current) return;
    const metadata = row ? listItemMetadata(record, row) : frames.length ? listFrameMetadata(record) : {};
    getElement("metadata").replaceChildren(...Object.entries(metadata).filter(([, value]) => value).flatMap(([name, value]) =>
      [createElement("dt", {}, name), createElement("dd", { title: value }, value)]));
    this.frames = frames;
    getElement("views").replaceChildren(...(isItem ? frames : []).map((frame, index) => {
      const src = buildUrl("crop.jpg", { item: record.key, frame: frame.key, revision: record.image_revision });
      const button = createElement("button", { "aria-label": `View ${index + 1}` }, createElement("img", { src, alt: "" }));
      button.addEventListener("click", () => this.showView(index));
      return button;
    }));
    this.showView(record?.key === this.#recordKey ? this.#frameIndex : 0);
    this.#recordKey = record?.key;
  }
}

export const details = new Details();
