/** What the user does to the graph. Whatever touches a reference is asked of the server. */

import { post } from "../api";
import type { EditingActions, Slot } from "../canvas/editing";
import { freeSpot, placed, positionOf, rightOf, tidied } from "../canvas/layout";
import { edgeId, portOf, portsOf } from "../canvas/ports";
import { gettext } from "../i18n";
import { own, withKey } from "../json";
import { oneAtATime } from "../once";
import type { FlowEdge, FlowFile, FlowNode, NodeType, Outputs } from "../types";
import { change, currentPorts, panelOf, select, setState, state } from "./store";

const edgesOf = (file: FlowFile) => file.edges ?? [];
const isTrigger = (node?: FlowNode) => state().types.get(node?.type ?? "")?.kind === "trigger";
export const nodeCalled = (name?: string) => state().file.nodes.find((node) => node.name === name);
export const triggerNode = () => state().file.nodes.find(isTrigger);

export function updateNode(name: string, key: keyof FlowNode, value: unknown, topic = "") {
  const { file } = state();
  const nodes = file.nodes.map((node) => (node.name === name ? withKey(node, key, value) : node));
  // Where the settings make the outputs, "the first" would come to mean another.
  const varies = key === "settings" && state().types.get(nodeCalled(name)?.type ?? "")?.outputs === null;
  const spelt = varies && {
    edges: edgesOf(file).map((edge) => (edge.from === name ? { ...edge, output: portOf(edge, currentPorts()) } : edge)),
  };
  change({ ...file, nodes, ...spelt }, topic && `${name} ${key} ${topic}`);
}

export const editing: EditingActions = {
  onAdd: (slot) => setState({ slot }),
  onConnect(edge) {
    const [{ file }, ports] = [state(), currentPorts()];
    const exists = edgesOf(file).some((each) => edgeId(each, ports) === edgeId(edge, ports));
    if (!exists && !isTrigger(nodeCalled(edge.to))) change({ ...file, edges: [...edgesOf(file), plain(edge)] });
  },
  onMove(positions) {
    const { file } = state();
    const nodes = file.nodes.map((node) =>
      positions.has(node.name) ? { ...node, position: positions.get(node.name) } : node,
    );
    change({ ...file, nodes }, `move ${[...positions.keys()]}`);
  },
  onRemove(names, edgeIds) {
    const [{ file }, ports, gone, cut] = [state(), currentPorts(), new Set(names), new Set(edgeIds)];
    const edges = edgesOf(file).filter(
      (edge) => !gone.has(edge.from) && !gone.has(edge.to) && !cut.has(edgeId(edge, ports)),
    );
    change({ ...file, nodes: file.nodes.filter((node) => !gone.has(node.name)), edges });
  },
};

function plain({ from, output, to }: FlowEdge): FlowEdge {
  return output === undefined || (output === "out" && currentPorts().get(from)?.[0] === "out")
    ? { from, to }
    : { from, output, to };
}

/** After the selected node, at its first output that leads nowhere yet. */
export function slotAfterSelection(): Slot {
  const [{ file, selected }, ports] = [state(), currentPorts()];
  const from = selected.length === 1 ? selected[0] : undefined;
  if (from === undefined) return {};
  const used = new Set(edgesOf(file).map((edge) => edgeId({ ...edge, to: "" }, ports)));
  const outputs = ports.get(from) ?? [];
  return { from, output: outputs.find((output) => !used.has(edgeId({ from, output, to: "" }, ports))) ?? outputs[0] };
}

export function addNode(type: NodeType, slot: Slot) {
  const [{ file }, ports, trigger] = [state(), currentPorts(), triggerNode()];
  if (type.kind === "trigger" && trigger) {
    const replaced = { name: trigger.name, type: type.name, position: trigger.position };
    change({ ...file, nodes: file.nodes.map((node) => (node === trigger ? replaced : node)) });
    return select([trigger.name]);
  }
  const stem = type.kind === "trigger" ? "start" : type.name.replace(/^core\./, "").replaceAll(".", "_");
  let name = stem;
  for (let number = 2; ports.has(name); number++) name = `${stem}_${number}`;

  const neighbour = nodeCalled(slot.from) ?? file.nodes.at(-1);
  const at = slot.at ?? (neighbour ? rightOf(neighbour) : [0, 0]);
  const others = slot.edge && neighbour ? shiftedFrom(file.nodes, at[0], at[0] - positionOf(neighbour)[0]) : file.nodes;
  const edges = edgesOf(file).filter((edge) => edgeId(edge, ports) !== slot.edge);
  if (slot.from !== undefined && type.kind !== "trigger")
    edges.push(plain({ from: slot.from, output: slot.output, to: name }));
  if (slot.to !== undefined)
    edges.push(type.outputs ? { from: name, to: slot.to } : { from: name, output: "default", to: slot.to });
  setState({ pins: withKey(state().pins, name, undefined), renamed: undefined });
  change({ ...file, nodes: [...others, { name, type: type.name, position: freeSpot(others, ports, at) }], edges });
  select([name]);
  requestAnimationFrame(() => document.querySelector<HTMLElement>("#automations .panel")?.focus());
}

function shiftedFrom(nodes: FlowNode[], left: number, by: number): FlowNode[] {
  return nodes.map((node) => {
    const [x, y] = positionOf(node);
    return x > left - by / 2 ? { ...node, position: [x + by, y] } : node;
  });
}

let renaming: Promise<unknown> = Promise.resolve();

/** Once a name that is being typed has been applied. */
export function settled(): Promise<unknown> {
  document.querySelector<HTMLElement>("#automations .panel input.title")?.blur();
  return renaming.catch(() => {});
}

export function rename(old: string, name: string): Promise<unknown> {
  renaming = askToRename(old, name);
  return renaming;
}

async function askToRename(old: string, name: string): Promise<void> {
  const { file } = state();
  const answer = await post<{ file: FlowFile }>("files/rename/", { file, old, new: name });
  if (state().file !== file) return askToRename(old, name); // edited meanwhile
  const { selected, pins, outline } = state();
  setState({
    renamed: { name, panel: panelOf(old) ?? old },
    selected: selected.map((each) => (each === old ? name : each)),
    pins: withKey(pins, name, own(pins, old)), // under both names, for an undo
    outline: { ...outline, outputs: { ...outline.outputs, [name]: own(outline.outputs, old) ?? null } },
  });
  change(answer.file);
}

export function selectedPart(): FlowFile {
  const { file, selected } = state();
  const edges = edgesOf(file).filter(({ from, to }) => selected.includes(from) && selected.includes(to));
  return { name: file.name, nodes: file.nodes.filter((node) => selected.includes(node.name)), edges };
}

/** The copies go below what is there. A second trigger is left out. */
export const insert = oneAtATime(async (source: FlowFile) => {
  const triggers = new Set(triggerNode() ? source.nodes.filter(isTrigger).map((node) => node.name) : []);
  const wanted = {
    ...source,
    nodes: source.nodes.filter((node) => !triggers.has(node.name)),
    edges: edgesOf(source).filter((edge) => !triggers.has(edge.from)),
  };
  if (!wanted.nodes.length) throw new Error(gettext("A flow has only one trigger."));
  const copies = (await post<{ file: FlowFile }>("files/copy/", { file: wanted, taken: [...currentPorts().keys()] }))
    .file;
  const { file, types } = state();
  const part = placed(copies, portsOf(copies, {}, types));
  const top = Math.min(...part.nodes.map((node) => positionOf(node)[1]));
  const drop = Math.max(-140, ...file.nodes.map((node) => positionOf(node)[1])) + 140 - top;
  const nodes = part.nodes.map(
    (node): FlowNode => ({ ...node, position: [positionOf(node)[0], positionOf(node)[1] + drop] }),
  );
  change({ ...file, nodes: [...file.nodes, ...nodes], edges: [...edgesOf(file), ...edgesOf(part)] });
  select(nodes.map((node) => node.name));
});

/** When one output has got another name, as when a switch's case is retyped, its edges follow. */
export function followingOutputs(file: FlowFile, before: Outputs, after: Outputs): FlowFile {
  const edges = edgesOf(file).map((edge) => {
    const [old, now] = [own(before, edge.from) ?? [], own(after, edge.from) ?? []];
    const changed = old.filter((name, index) => name !== now[index]);
    const follows = old.length === now.length && changed.length === 1 && changed[0] === edge.output;
    return follows ? { ...edge, output: now[old.indexOf(edge.output ?? "")] } : edge;
  });
  return edges.some((edge, index) => edge !== edgesOf(file)[index]) ? { ...file, edges } : file;
}

export const tidy = () => change(tidied(state().file, currentPorts()));

export const withPositions = (file: FlowFile) => placed(file, portsOf(file, state().outline.outputs, state().types));

/** As one edit, which can be undone. */
export function replaceFile(file: FlowFile) {
  change(withPositions(file));
}
