import { own } from "../json";
import type { FlowEdge, FlowFile, NodeTypes, Outputs } from "../types";

export const ERROR = "error";
export type Ports = Map<string, string[]>;

/** Each node's outputs. Those that only an edge names are drawn too, so that a wrong edge can be deleted. */
export function portsOf(file: FlowFile, outputs: Outputs, types: NodeTypes): Ports {
  const ports: Ports = new Map();
  for (const node of file.nodes) {
    const declared = types.get(node.type)?.outputs ?? own(outputs, node.name) ?? ["out"];
    ports.set(node.name, [...new Set([...declared, ...(node.on_error === "branch" ? [ERROR] : [])])]);
  }
  for (const { from, output } of file.edges ?? []) {
    const names = ports.get(from);
    if (output != null && !names?.includes(output)) names?.push(output);
  }
  return ports;
}

export const portOf = (edge: FlowEdge, ports: Ports) => edge.output ?? ports.get(edge.from)?.[0] ?? "out";
export const edgeId = (edge: FlowEdge, ports: Ports) => JSON.stringify([edge.from, portOf(edge, ports), edge.to]);
