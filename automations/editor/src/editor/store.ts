/** The editor's state. The flow file is the only truth, and every edit makes a new one. */
import { create } from "zustand";
import type { Slot } from "../canvas/editing";
import { portsOf } from "../canvas/ports";
import { compact, type Json } from "../json";
import { page } from "../page";
import type { Choices, Flow, FlowFile, NodeTypes, Outline, Schema } from "../types";

const UNDO_STEPS = 200;
const TYPING_PAUSE_MS = 1000;

export const flowPath = `flows/${page.id}/`;
export type DialogName = "test" | "publish" | "versions" | "settings" | "source" | "conflict" | "keys" | "issues";

export interface State {
  flow: Flow;
  file: FlowFile;
  /** The text of the draft that the server has. */
  saved: string;
  past: FlowFile[];
  future: FlowFile[];
  selected: string[];
  outline: Outline;
  types: NodeTypes;
  choices: Choices;
  fileSchema: Schema;
  pins: Record<string, { output: Json; fire: string[] }>;
  /** Lets the panel, and the cursor in it, outlast a rename. */
  renamed?: { name: string; panel: string };
  payload?: Json;
  testRun?: string;
  slot?: Slot;
  dialog?: DialogName;
}

/** Nothing reads it before `load` has filled it. */
export const useEditor = create(() => ({}) as State);
export const { getState: state, setState } = useEditor;

export const currentPorts = () => portsOf(state().file, state().outline.outputs, state().types);
export const isDirty = () => compact(state().file) !== state().saved;
export const openDialog = (dialog: DialogName) => setState({ dialog });
export const closeDialog = () => setState({ dialog: undefined });
export const panelOf = (name: string) => (state().renamed?.name === name ? state().renamed?.panel : name);
export const select = (selected: string[]) => setState({ selected });

let last = { topic: "", at: 0 };

/** Changes to one topic in quick succession, such as typing in a field, are one step to undo. */
export function change(file: FlowFile, topic = "") {
  const { past, file: before, flow } = state();
  if (!flow.may.edit) return;
  const goesOn = topic && topic === last.topic && Date.now() - last.at < TYPING_PAUSE_MS;
  last = { topic, at: Date.now() };
  show(file, goesOn ? past : [...past.slice(-UNDO_STEPS), before], []);
}

export function undo() {
  const { past, file, future } = state();
  const previous = past.at(-1);
  last.topic = "";
  if (previous) show(previous, past.slice(0, -1), [file, ...future]);
}

export function redo() {
  const { past, file, future } = state();
  if (future[0]) show(future[0], [...past, file], future.slice(1));
}

function show(file: FlowFile, past: FlowFile[], future: FlowFile[]) {
  const names = new Set(file.nodes.map((node) => node.name));
  const { selected } = state();
  const left = selected.filter((name) => names.has(name));
  setState({ file, past, future, selected: left.length < selected.length ? left : selected });
}
