import { createContext } from "react";
import type { FlowEdge } from "../types";
import type { Point } from "./layout";

/** Where a new node goes, and what it is wired to. */
export interface Slot {
  at?: Point;
  from?: string;
  output?: string;
  to?: string;
  /** The edge that it replaces. */
  edge?: string;
}

export interface EditingActions {
  onAdd: (slot: Slot) => void;
  onConnect: (edge: FlowEdge) => void;
  onMove: (positions: Map<string, Point>) => void;
  onRemove: (nodes: string[], edges: string[]) => void;
}

/** Undefined on a canvas that is only for looking at. */
export const Editing = createContext<EditingActions | undefined>(undefined);
