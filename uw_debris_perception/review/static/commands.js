/**
 * Every user command, once: the buttons, the keyboard shortcuts and the help are generated from these tables.
 *
 * A command has `keys` (KeyboardEvent.key values, with "Ctrl+" for Control or Command), `run(event)`, and optionally
 * `text` for its button, `help`, `keyText` for its key in the help, `isEnabled()` and `repeats`.
 */

import { details } from "./details.js";
import { getElement } from "./dom.js";
import { editor } from "./editor.js";
import { gallery } from "./gallery.js";
import { store } from "./store.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DIGITS = [..."1234567890"];

const hasItems = () => store.mode === "items" && store.selectedKeys.size > 0;
const hasBox = () => editor.selectedBox?.index != null;
const getOtherLabel = ({ label }) => (label === "biodegradable" ? "non_biodegradable" : "biodegradable");
const updateSelection = (changes) => store.submit("update", { items: [...store.selectedKeys], changes });
const buildRejection = (rejectedAs) => ({ status: "rejected", rejected_as: rejectedAs });

function createDecision(key, text, help, changes) {
  const run = () => {
    updateSelection(changes);
    store.select(store.visible.findLastIndex((item) => store.selectedKeys.has(item.key)) + 1);
  };
  return { keys: [key], text, help, run, isEnabled: hasItems };
}

function createBoxDecision(key, text, help, changes) {
  return { keys: [key], text, help, run: () => editor.decideBox(changes), isEnabled: hasBox };
}

/** Submit an action, then select the items that it changed. */
async function submitAndSelect(action, body) {
  const changes = await store.submit(action, body);
  if (changes && store.mode === "items" && !store.pendingCount) store.selectKeys(changes.updated_items.map(({ key }) => key));
}

function moveCursor({ key, shiftKey }) {
  const [x, y] = DIRECTIONS[key] ?? [0, 0];
  const jumps = { PageUp: -gallery.pageSize, PageDown: gallery.pageSize, Home: -Infinity, End: Infinity };
  store.select(store.cursorIndex + (jumps[key] ?? x + y * gallery.columnCount), { extend: shiftKey });
}

function setCategoryByDigit({ key }) {
  const category = key === "0" ? "" : store.survey.categories[Number(key) - 1];
  if (category != null) updateSelection({ category });
}

async function openEditor() {
  await details.loading;
  if (details.frame) editor.open(details.frame, store.mode === "items" ? store.current.key : undefined);
}

const undo = {
  keys: ["z", "Ctrl+z"], text: "Undo", help: "Undo the last change",
  run: () => submitAndSelect("undo"), isEnabled: () => store.canUndo || store.pendingCount > 0,
};

export const galleryCommands = {
  moveCursor: {
    keys: [...Object.keys(DIRECTIONS), "PageUp", "PageDown", "Home", "End"], keyText: "← ↑ → ↓", repeats: true,
    help: "Move; with Shift, extend the selection", run: moveCursor,
  },
  selectAll: {
    keys: ["Ctrl+a"], help: "Select all that the filters show",
    run: () => store.selectKeys(store.visible.map(({ key }) => key)),
  },
  selectCurrent: { keys: ["Escape"], run: () => store.select(store.cursorIndex) },
  accept: createDecision("a", "Accept", "Accept as litter", { status: "accepted" }),
  rejectAsLife: createDecision("l", "Life", "Reject as an animal or a plant", buildRejection("life")),
  rejectAsVehicle: createDecision("v", "Vehicle", "Reject as part of the vehicle", buildRejection("vehicle")),
  rejectAsBackground: createDecision("r", "Background", "Reject as background", buildRejection("background")),
  collect: createDecision("c", "Collected", "Mark as collected", { status: "collected" }),
  reset: {
    keys: ["u"], text: "Reset", help: "Mark as unreviewed",
    run: () => updateSelection({ status: "unreviewed" }), isEnabled: hasItems,
  },
  relabel: {
    keys: ["b"], help: "Switch between biodegradable and not",
    run: () => updateSelection({ label: getOtherLabel(store.current) }), isEnabled: hasItems,
  },
  setCategory: {
    keys: DIGITS, keyText: "1 … 9, 0", help: "Set one of the first nine categories, or none",
    run: setCategoryByDigit, isEnabled: hasItems,
  },
  editNote: { keys: ["n"], help: "Write a note", run: () => getElement("note").focus(), isEnabled: hasItems },
  merge: {
    keys: ["m"], text: "Merge", help: "Merge the selected duplicates",
    run: () => submitAndSelect("merge", { items: [...store.selectedKeys] }),
    isEnabled: () => hasItems() && store.selectedKeys.size > 1,
  },
  split: {
    keys: ["s"], text: "Split", help: "Split a merged item",
    run: () => submitAndSelect("split", { items: [...store.selectedKeys] }),
    isEnabled: () => hasItems() && store.selected.some((item) => item.member_count > 1),
  },
  stepView: {
    keys: [",", "."], keyText: ", .", help: "Previous or next view of the item",
    run: ({ key }) => details.stepView(key === "." ? 1 : -1), isEnabled: hasItems,
  },
  editBoxes: {
    keys: ["e", "Enter"], text: "Edit boxes", help: "Open the frame in the box editor",
    run: openEditor, isEnabled: () => Boolean(store.current),
  },
  undo,
  showHelp: { keys: ["?"], text: "Keys", run: () => getElement("help").showModal() },
};

export const editorCommands = {
  selectNextBox: {
    keys: [" "], keyText: "Space", help: "Select the next box",
    run: () => editor.selectNextBox(), isEnabled: () => editor.frame?.boxes.length > 0,
  },
  addBox: { keys: ["n"], help: "Add a box in the center", run: () => editor.addCenteredBox(), isEnabled: () => Boolean(editor.frame) },
  nudgeBox: {
    keys: Object.keys(DIRECTIONS), keyText: "← ↑ → ↓", help: "Move the box; with Shift, resize it", repeats: true,
    run: ({ key, shiftKey }) => editor.nudgeBox(DIRECTIONS[key], shiftKey), isEnabled: hasBox,
  },
  acceptBox: createBoxDecision("a", "Accept", "Accept the box's item", { status: "accepted" }),
  rejectBoxAsLife: createBoxDecision("l", "Life", "Reject it as an animal or a plant", buildRejection("life")),
  rejectBoxAsVehicle: createBoxDecision("v", "Vehicle", "Reject it as part of the vehicle", buildRejection("vehicle")),
  rejectBoxAsBackground: createBoxDecision("r", "Background", "Reject it as background", buildRejection("background")),
  relabelBox: {
    keys: ["b"], text: "Relabel", help: "Switch between biodegradable and not",
    run: () => editor.decideBox({ label: getOtherLabel(editor.selectedBox) }), isEnabled: hasBox,
  },
  deleteBox: {
    keys: ["Delete", "Backspace"], keyText: "Del", text: "Delete", help: "Delete the box from this frame",
    run: () => editor.deleteBox(), isEnabled: hasBox,
  },
  previousFrame: { keys: [","], text: "Previous", help: "Previous frame", run: () => editor.stepFrame(-1) },
  nextFrame: { keys: ["."], text: "Next", help: "Next frame", run: () => editor.stepFrame(1) },
  toggleComplete: {
    keys: ["Enter"],
    get text() {
      return editor.isComplete ? "Mark incomplete" : "All litter is boxed";
    },
    help: "Mark the frame complete: all litter has a box",
    run: () => editor.toggleComplete(), isEnabled: () => Boolean(editor.frame),
  },
  undo,
  closeEditor: { keys: ["Escape"], keyText: "Esc", text: "Close", run: () => editor.close() },
};
