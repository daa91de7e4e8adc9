/** A virtualized grid: only the cards near the viewport exist in the DOM. */

import { buildUrl } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { capitalize, formatChange, formatLabel, formatScore, formatStatus, formatTime } from "./format.js";
import { store } from "./store.js";

const MIN_CARD_WIDTH = 180;
const CARD_PADDING = 12;
const CAPTION_HEIGHT = 46;
const OVERSCAN_ROWS = 1;

function createCard({ attributes, imageUrl, badge, tags, title, score = "", subtitle }) {
  return createElement("div", { class: "card", role: "option", ...attributes },
    createElement("img", { src: imageUrl, alt: "", draggable: false }),
    createElement("span", { class: "check" }),
    createElement("span", { class: "badge" }, badge),
    createElement("div", { class: "tags" }, ...tags.filter(Boolean).map((tag) => createElement("span", {}, tag))),
    createElement("div", { class: "caption" },
      createElement("div", {}, createElement("span", { class: "score" }, score), title),
      createElement("div", {}, subtitle)));
}

const formatDive = (record) => store.survey.dives.length > 1 && record.dives.length === 1 && record.dives[0];

function createItemCard(item) {
  return createCard({
    attributes: { "data-status": item.status, "data-label": item.label, title: item.note || null },
    imageUrl: buildUrl("crop.jpg", { item: item.key, revision: item.image_revision }),
    badge: item.status === "unreviewed" ? "" : formatStatus(item),
    tags: [formatChange(item.change), item.member_count > 1 && `${item.member_count} merged`, formatDive(item)],
    title: `#${item.id} ${capitalize(item.category)}${item.note ? " ✎" : ""}`,
    score: formatScore(item.score),
    subtitle: formatLabel(item.label),
  });
}

function createFrameCard(frame) {
  return createCard({
    attributes: { "data-status": frame.isComplete ? "accepted" : "unreviewed" },
    imageUrl: buildUrl("frame.jpg", { frame: frame.key }),
    badge: frame.isComplete ? "Complete" : "",
    tags: [formatDive(frame)],
    title: `Frame ${frame.id}`,
    subtitle: frame.name || formatTime(frame.time),
  });
}

class Gallery {
  columnCount = 1;
  #viewport = getElement("gallery");
  #content = this.#viewport.firstElementChild;
  #cardWidth = MIN_CARD_WIDTH;
  #cardHeight = MIN_CARD_WIDTH;
  /** By record. The store replaces a record when it changes, which invalidates its card. */
  #cards = new Map();
  #revealedKey = null;

  constructor() {
    new ResizeObserver(() => this.#render()).observe(this.#viewport);
    this.#viewport.addEventListener("scroll", () => this.#render());
    this.#content.addEventListener("click", (event) => this.#handleClick(event));
    store.addEventListener("selection", () => {
      if (store.current?.key !== this.#revealedKey) this.#revealCursor();
      this.#render();
    });
  }

  get pageSize() {
    return this.columnCount * Math.max(1, Math.floor(this.#viewport.clientHeight / this.#cardHeight));
  }

  #handleClick({ target, shiftKey, ctrlKey, metaKey }) {
    const card = target.closest(".card");
    const toggle = ctrlKey || metaKey || target.matches(".check");
    if (card) store.select(Number(card.dataset.index), { extend: shiftKey, toggle: toggle && !shiftKey });
  }

  #updateLayout() {
    const width = this.#content.clientWidth;
    this.columnCount = Math.max(1, Math.floor(width / MIN_CARD_WIDTH));
    this.#cardWidth = width / this.columnCount;
    this.#cardHeight = Math.round(0.75 * (this.#cardWidth - CARD_PADDING)) + CARD_PADDING + CAPTION_HEIGHT;
    this.#content.style.height = `${Math.ceil(store.visible.length / this.columnCount) * this.#cardHeight}px`;
  }

  #revealCursor() {
    this.#revealedKey = store.current?.key;
    this.#updateLayout();
    const top = Math.floor(store.cursorIndex / this.columnCount) * this.#cardHeight;
    const { scrollTop, clientHeight } = this.#viewport;
    this.#viewport.scrollTop = Math.min(top, Math.max(scrollTop, top + this.#cardHeight - clientHeight));
  }

  #render() {
    this.#updateLayout();
    const { scrollTop, clientHeight } = this.#viewport;
    const startRow = Math.max(0, Math.floor(scrollTop / this.#cardHeight) - OVERSCAN_ROWS);
    const endRow = Math.ceil((scrollTop + clientHeight) / this.#cardHeight) + OVERSCAN_ROWS;
    const startIndex = startRow * this.columnCount;
    const records = store.visible.slice(startIndex, endRow * this.columnCount);
    const cards = new Map(records.map((record, offset) => [record, this.#layOutCard(record, startIndex + offset)]));
    for (const [record, card] of this.#cards) {
      if (!cards.has(record)) card.remove();
    }
    this.#cards = cards;
  }

  #layOutCard(record, index) {
    const create = store.mode === "items" ? createItemCard : createFrameCard;
    const card = this.#cards.get(record) ?? this.#content.appendChild(create(record));
    const left = (index % this.columnCount) * this.#cardWidth;
    const top = Math.floor(index / this.columnCount) * this.#cardHeight;
    Object.assign(card.style, {
      width: `${this.#cardWidth}px`,
      height: `${this.#cardHeight}px`,
      translate: `${left}px ${top}px`,
    });
    Object.assign(card.dataset, { index, key: record.key });
    card.ariaSelected = store.selectedKeys.has(record.key);
    return card;
  }
}

export const gallery = new Gallery();
