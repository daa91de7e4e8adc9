/** Connects the commands, the header and the filters to the store, and loads the survey. */

import { editorCommands, galleryCommands } from "./commands.js";
import { createElement, getElement } from "./dom.js";
import { editor } from "./editor.js";
import { capitalize, formatCount } from "./format.js";
import "./map.js";
import { store } from "./store.js";

const commands = { ...galleryCommands, ...editorCommands };
const commandButtons = document.querySelectorAll("[data-command]");
const filterForm = getElement("filters");

const isEnabled = (command) => command.isEnabled?.() ?? true;
const createKeyElement = ({ keys, keyText }) =>
  createElement("kbd", {}, keyText ?? keys[0].split("+").map(capitalize).join(" "));

function runCommand(command, event) {
  if (isEnabled(command)) command.run(event);
}

function handleKey(event) {
  const { target, key, altKey, ctrlKey, metaKey, repeat } = event;
  const isForControl = target.matches("input, select") || (target.matches("button") && ["Enter", " "].includes(key));
  if (isForControl || altKey || getElement("help").open) return;
  const name = (ctrlKey || metaKey ? "Ctrl+" : "") + (key.length === 1 ? key.toLowerCase() : key);
  const command = Object.values(editor.isOpen ? editorCommands : galleryCommands).find(({ keys }) => keys.includes(name));
  if (!command) return;
  event.preventDefault();
  // A key that is held down must not decide items that nobody has seen.
  if (!repeat || command.repeats) runCommand(command, event);
}

function renderButtons() {
  for (const button of commandButtons) {
    const command = commands[button.dataset.command];
    button.disabled = !isEnabled(command);
    if (button.firstChild?.data !== command.text) button.replaceChildren(command.text, createKeyElement(command));
  }
}

function renderRequestState() {
  const error = store.saveError || store.connectionError;
  for (const id of ["error", "editor-error"]) Object.assign(getElement(id), { textContent: error, hidden: !error });
  getElement("save-state").textContent = store.pendingCount ? "Saving…" : store.saveError ? "Not saved" : "✓ Saved";
}

function renderSummary() {
  const { survey, mode } = store;
  document.title = `${survey.name} · Survey review`;
  document.body.dataset.show = mode;
  getElement("survey-name").textContent = survey.name;
  for (const name of ["items", "frames"]) getElement(`${name}-tab`).ariaPressed = name === mode;
  const diveField = filterForm.elements.dive;
  diveField.hidden = survey.dives.length < 2;
  if (diveField.length !== survey.dives.length + 1) {
    diveField.replaceChildren(diveField[0], ...survey.dives.map((name) => new Option(name, name)));
  }
  const records = [...store[mode].values()];
  const doneCount = records.filter((record) => record.isComplete ?? record.status !== "unreviewed").length;
  const [done, total] = [doneCount, records.length].map((count) => count.toLocaleString("en"));
  getElement("progress-text").textContent = `${done} of ${total} ${mode === "items" ? "reviewed" : "complete"}`;
  Object.assign(getElement("progress"), { max: records.length || 1, value: doneCount });
  getElement("counts").textContent = formatCount(store.visible.length, mode === "items" ? "item" : "frame");
  getElement("empty").hidden = store.visible.length > 0;
  getElement("empty").textContent = records.length ? "Nothing matches these filters." : `This survey has no ${mode}.`;
}

function renderHelp() {
  const sections = Object.entries({ Gallery: galleryCommands, "Box editor": editorCommands }).map(([title, table]) =>
    createElement("section", {}, createElement("h3", {}, title),
      ...Object.values(table).filter(({ help }) => help).map((command) =>
        createElement("p", {}, command.help, createKeyElement(command)))));
  const categoryKeys = store.survey.categories.slice(0, 9).flatMap((name, index) =>
    [createElement("span", {}, createElement("kbd", {}, index + 1), ` ${name}`), " "]);
  sections[1].append(createElement("h3", {}, "Categories"), createElement("div", { class: "category-keys" }, ...categoryKeys));
  sections[1].append(createElement("h3", {}, "Mouse"),
    createElement("p", {}, "Ctrl-click or Shift-click selects several cards. Shift-drag selects an area of the map."));
  getElement("shortcuts").append(...sections);
}

function applyFilters() {
  const values = Object.fromEntries(new FormData(filterForm));
  filterForm.elements.scoreText.value = Number(values.score).toFixed(2);
  store.setFilters({ ...values, score: Number(values.score) });
}

/** Return the keyboard focus from a clicked control, so that the shortcuts keep working. */
function restoreFocus() {
  getElement(editor.isOpen ? "editor-frame" : "gallery").focus({ preventScroll: true });
}

function bindEvents() {
  document.addEventListener("keydown", handleKey);
  document.addEventListener("click", ({ target, detail }) => detail && target.closest("button, #map") && restoreFocus());
  for (const button of commandButtons) {
    const command = commands[button.dataset.command];
    button.title = command.help ?? "";
    button.addEventListener("click", (event) => runCommand(command, event));
  }
  for (const mode of ["items", "frames"]) getElement(`${mode}-tab`).addEventListener("click", () => store.setMode(mode));
  getElement("preview").addEventListener("click", () => runCommand(commands.editBoxes));
  getElement("gallery").addEventListener("dblclick", ({ target }) => target.matches("img") && runCommand(commands.editBoxes));
  filterForm.addEventListener("input", applyFilters);
  filterForm.addEventListener("change", restoreFocus);
  window.addEventListener("beforeunload", (event) => store.pendingCount && event.preventDefault());
  store.addEventListener("data", renderSummary);
  store.addEventListener("request", renderRequestState);
  store.addEventListener("request", renderButtons);
  store.addEventListener("selection", renderButtons);
  editor.addEventListener("change", renderButtons);
}

bindEvents();
renderButtons();
try {
  await store.load();
  renderHelp();
} catch (error) {
  store.connectionError = error.message;
}
renderRequestState();
restoreFocus();
