import { gettext } from "../i18n";
import { pretty } from "../json";
import { readFlowFile } from "../ui/files";
import { attempt } from "../ui/notices";
import { editing, insert, selectedPart, slotAfterSelection } from "./edits";
import { save, startTest } from "./server";
import { openDialog, redo, select, state, undo } from "./store";

export const SHORTCUTS = {
  [gettext("N, or double-click")]: gettext("Add a node, after the selected one"),
  [gettext("Tab, then Enter")]: gettext("Go to a node, and open it"),
  [gettext("Arrow keys")]: gettext("Move the node"),
  [gettext("Shift + drag")]: gettext("Select several"),
  [gettext("Delete")]: gettext("Delete what is selected"),
  [gettext("Ctrl + C, X, V, D")]: gettext("Copy, cut, paste and duplicate, also between flows"),
  [gettext("Ctrl + Z, Ctrl + Shift + Z")]: gettext("Undo and redo"),
  [gettext("Ctrl + A")]: gettext("Select all"),
  [gettext("Ctrl + S")]: gettext("Save"),
  [gettext("Ctrl + Enter")]: gettext("Test again"),
  [gettext("Escape")]: gettext("Close the panel"),
};

function testAgain() {
  const { payload } = state();
  return payload === undefined ? openDialog("test") : attempt(() => startTest(payload));
}

const ANYWHERE: Record<string, () => unknown> = {
  "ctrl+s": () => save(),
  "ctrl+enter": testAgain,
  escape: () => select([]),
};
const OUTSIDE_FIELDS: Record<string, () => unknown> = {
  n: () => editing.onAdd(slotAfterSelection()),
  "ctrl+a": () => select(state().file.nodes.map((node) => node.name)),
  "ctrl+d": () => state().selected.length && attempt(() => insert(selectedPart())),
  "ctrl+z": undo,
  "ctrl+shift+z": redo,
  "ctrl+y": redo,
};

const isOnCanvas = () =>
  !document.querySelector("dialog[open]") &&
  !document.activeElement?.closest("input:not([type=checkbox]), select, .cm-editor");

function onKey(event: KeyboardEvent) {
  const name = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`;
  const act = ANYWHERE[name] ?? (isOnCanvas() ? OUTSIDE_FIELDS[name] : undefined);
  if (!act || event.altKey || event.defaultPrevented || document.querySelector("dialog[open], .menu:popover-open"))
    return;
  event.preventDefault();
  if (!event.repeat || act === undo || act === redo) act();
}

function onCopy(event: ClipboardEvent) {
  const { selected } = state();
  if (!isOnCanvas() || !selected.length || getSelection()?.toString()) return;
  event.preventDefault();
  event.clipboardData?.setData("text/plain", pretty(selectedPart()));
  if (event.type === "cut") editing.onRemove(selected, []);
}

function onPaste(event: ClipboardEvent) {
  const text = event.clipboardData?.getData("text/plain");
  if (isOnCanvas() && text) attempt(async () => insert(await readFlowFile(text)));
}

export function listenForShortcuts() {
  const stop = new AbortController();
  document.addEventListener("keydown", onKey, stop);
  document.addEventListener("copy", onCopy, stop);
  document.addEventListener("cut", onCopy, stop);
  document.addEventListener("paste", onPaste, stop);
  return () => stop.abort();
}
