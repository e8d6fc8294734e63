import dagre from "@dagrejs/dagre";
import type { FlowFile, FlowNode } from "../types";
import { type Ports, portOf } from "./ports";

// As in canvas.css.
export const WIDTH = 190;
const HEAD = 52;
const PORT = 20;
const GAP = { x: 60, y: 30 };
export const GRID = 10;

export type Point = [number, number];

const heightOf = (ports: string[] = []) => HEAD + (ports.length > 1 ? ports.length * PORT + 6 : 0);
const onGrid = (value: number) => Math.round(value / GRID) * GRID;
export const positionOf = (node: FlowNode): Point => [Number(node.position?.[0] ?? 0), Number(node.position?.[1] ?? 0)];

export function tidied(file: FlowFile, ports: Ports): FlowFile {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    ranksep: GAP.x,
    nodesep: GAP.y,
    edgesep: 150, // room for an edge that passes a node by

    ranker: "tight-tree",
  });
  const ids = new Map(file.nodes.map((node, index) => [node.name, `n${index}`]));
  for (const [name, id] of ids) graph.setNode(id, { width: WIDTH, height: heightOf(ports.get(name)) });
  const ranked = (file.edges ?? []).map((edge) => ({
    edge,
    rank: ports.get(edge.from)?.indexOf(portOf(edge, ports)) ?? 0,
  }));
  // In the order of the outputs, so that "true" ends up above "false".
  for (const { edge } of ranked.toSorted((a, b) => a.rank - b.rank)) {
    const [from, to] = [ids.get(edge.from), ids.get(edge.to)];
    if (from && to && from !== to) graph.setEdge(from, to, {});
  }
  dagre.layout(graph, { disableOptimalOrderHeuristic: true });
  const nodes = file.nodes.map((node): FlowNode => {
    const { x, y, height } = graph.node(ids.get(node.name) ?? "");
    return { ...node, position: [onGrid(x - WIDTH / 2), onGrid(y - height / 2)] };
  });
  return { ...file, nodes };
}

/** For files that were written by hand. Nodes that have a place keep it. */
export function placed(file: FlowFile, ports: Ports): FlowFile {
  if (file.nodes.every((node) => node.position)) return file;
  const drawn = file.nodes.filter((node) => node.position);
  const nodes = tidied(file, ports).nodes.map((tidy, index) => {
    const node = file.nodes[index] ?? tidy;
    if (node.position) return node;
    const moved = { ...tidy, position: freeSpot(drawn, ports, positionOf(tidy)) };
    drawn.push(moved);
    return moved;
  });
  return { ...file, nodes };
}

/** The first place from there downwards that covers no node. */
export function freeSpot(nodes: FlowNode[], ports: Ports, [x, y]: Point): Point {
  const column = nodes.filter((node) => Math.abs(positionOf(node)[0] - x) < WIDTH);
  for (const node of column.toSorted((a, b) => positionOf(a)[1] - positionOf(b)[1])) {
    const top = positionOf(node)[1];
    const bottom = top + heightOf(ports.get(node.name));
    if (y < bottom && y + HEAD > top) y = bottom + GAP.y;
  }
  return [onGrid(x), onGrid(y)];
}

export const rightOf = (node: FlowNode): Point => [positionOf(node)[0] + WIDTH + GAP.x, positionOf(node)[1]];
