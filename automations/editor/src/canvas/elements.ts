/** A flow file as the canvas's nodes and edges. Those that have not changed stay the same objects, and are not redrawn. */

import type { Edge } from "@xyflow/react";
import { gettext, translated } from "../i18n";
import { compact, own } from "../json";
import type { FlowFile, Issue, NodeRun, NodeTypes } from "../types";
import { positionOf } from "./layout";
import { type CardNode, handleId } from "./NodeCard";
import { edgeId, type Ports, portOf } from "./ports";

export interface Picture {
  file: FlowFile;
  types: NodeTypes;
  ports: Ports;
  selected: string[];
  issues?: Issue[];
  pins?: object;
  dimsUnreached?: boolean;
  run?: Record<string, NodeRun>;
}

export function toNodes(
  { file, types, ports, selected, issues = [], pins = {}, run, dimsUnreached }: Picture,
  before: CardNode[],
) {
  const old = new Map(before.map((node) => [node.id, node]));
  const byNode = Map.groupBy(issues, (issue) => issue.node);
  const chosen = new Set(selected);
  const nodes = new Map<string, CardNode>();
  for (const node of file.nodes) {
    const [type, was, [x, y]] = [types.get(node.type), old.get(node.name), positionOf(node)];
    const data = {
      type: node.type,
      title: type ? translated(type.title) : node.type,
      isTrigger: type?.kind === "trigger",
      disabled: Boolean(node.disabled),
      pinned: Object.hasOwn(pins, node.name),
      ports: ports.get(node.name) ?? [],
      issues: byNode.get(node.name) ?? [],
      run: own(run, node.name),
      unreached: Boolean(dimsUnreached && !own(run, node.name)),
    };
    const made: CardNode = {
      ...was,
      id: node.name,
      type: "card",
      ariaLabel: node.name,
      selected: chosen.has(node.name),
      position: was && (was.dragging || (was.position.x === x && was.position.y === y)) ? was.position : { x, y },
      data: was && compact(was.data) === compact(data) ? was.data : data,
    };
    const isSame = was?.data === made.data && was.position === made.position && was.selected === made.selected;
    nodes.set(node.name, isSame ? was : made);
  }
  return [...nodes.values()];
}

export function toEdges({ file, ports, run }: Picture, before: Edge[]): Edge[] {
  const old = new Map(before.map((edge) => [edge.id, edge]));
  const edges = new Map<string, Edge>();
  for (const edge of (file.edges ?? []).filter(({ from, to }) => ports.has(from) && ports.has(to))) {
    const [id, port] = [edgeId(edge, ports), portOf(edge, ports)];
    // A loop's step records only "done", so that "each" shows by its target having run.
    const { skipped: _, ...ran } = own(run, edge.to)?.counts ?? {};
    const taken = own(run, edge.from)?.fired.includes(port) || (port === "each" && Object.keys(ran).length > 0);
    const className = run ? (taken ? "taken" : "untaken") : "";
    const was = old.get(id);
    const ariaLabel = gettext("From %(from)s (%(output)s) to %(to)s", { from: edge.from, output: port, to: edge.to });
    const made = {
      id,
      type: "wire",
      source: edge.from,
      target: edge.to,
      sourceHandle: handleId(port),
      className,
      ariaLabel,
    };
    edges.set(id, was?.className === className ? was : made);
  }
  return [...edges.values()];
}
