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
export type DialogName =
  "test" | "publish" | "versions" | "settings" | "source" | "conflict" | "drafts" | "keys" | "issues";

/** The saved draft that an edit began from. A copy that an earlier release left in the browser lacks its text. */
export interface Base {
  revision: number;
  text?: string;
}

/** Other users' changes that a save has brought into the draft. */
export interface MergedIn {
  saved_by: string[];
  diff: string;
}

interface Shown {
  file: FlowFile;
  /** Set if the file began from an older draft than `saved`. Saving it then has to merge or ask. */
  behind?: Base;
}

export interface State extends Shown {
  flow: Flow;
  /** The text of the draft that the server has. */
  saved: string;
  past: Shown[];
  future: Shown[];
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
  /** The nodes at which the last save clashed with someone else's. */
  clash?: string[];
  /** Since the page was opened, or the draft was published. */
  mergedIn?: MergedIn[];
}

/** Nothing reads it before `load` has filled it. */
export const useEditor = create(() => ({}) as State);
export const { getState: state, setState } = useEditor;

export const currentPorts = () => portsOf(state().file, state().outline.outputs, state().types);
export const isDirty = () => compact(state().file) !== state().saved;
export const base = (): Base => state().behind ?? { revision: state().flow.revision, text: state().saved };
export const openDialog = (dialog: DialogName) => setState({ dialog });
export const closeDialog = () => setState({ dialog: undefined });
export const panelOf = (name: string) => (state().renamed?.name === name ? state().renamed?.panel : name);
export const select = (selected: string[]) => setState({ selected });

let last = { topic: "", at: 0 };

const shown = (): Shown => ({ file: state().file, behind: state().behind });

/** Changes to one topic in quick succession, such as typing in a field, are one step to undo. */
export function change(file: FlowFile, topic = "", behind = state().behind) {
  const { past, flow } = state();
  if (!flow.may.edit) return;
  const goesOn = topic && topic === last.topic && Date.now() - last.at < TYPING_PAUSE_MS;
  last = { topic, at: Date.now() };
  show({ file, behind }, goesOn ? past : [...past.slice(-UNDO_STEPS), shown()], []);
}

/** Shows a draft with someone else's changes. The steps to undo lack those, so they keep the base that they had. */
export function adopt(flow: Flow, file: FlowFile, steps: Shown[] = [...state().past, shown()]) {
  const before = { revision: state().flow.revision, text: state().saved };
  const past = steps.map((each) => ({ ...each, behind: each.behind ?? before }));
  last.topic = "";
  show({ file }, past, [], { flow, saved: compact(file) });
}

export function undo() {
  const { past, future } = state();
  const previous = past.at(-1);
  last.topic = "";
  if (previous) show(previous, past.slice(0, -1), [shown(), ...future]);
}

export function redo() {
  const { past, future } = state();
  if (future[0]) show(future[0], [...past, shown()], future.slice(1));
}

function show({ file, behind }: Shown, past: Shown[], future: Shown[], more: Partial<State> = {}) {
  const names = new Set(file.nodes.map((node) => node.name));
  const { selected } = state();
  const left = selected.filter((name) => names.has(name));
  setState({ ...more, file, behind, past, future, selected: left.length < selected.length ? left : selected });
}
