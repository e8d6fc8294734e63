/** What the server sends. */
import type { Json, JsonObject } from "./json";

export interface FlowNode {
  name: string;
  type: string;
  settings?: JsonObject;
  position?: [number, number] | null;
  disabled?: boolean;
  once?: boolean;
  on_error?: string | null;
  retry?: JsonObject | null;
  notes?: string;
}

export interface FlowEdge {
  from: string;
  to: string;
  output?: string | null;
}

export interface FlowFile {
  name: string;
  description?: string;
  settings?: JsonObject;
  nodes: FlowNode[];
  edges?: FlowEdge[];
}

export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  format?: string;
  default?: Json;
  const?: Json;
  examples?: Json[];
  enum?: Json[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  propertyNames?: Schema;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  discriminator?: { propertyName: string; mapping: Record<string, string> };
  $ref?: string;
  $defs?: Record<string, Schema>;
  "x-literal"?: boolean;
  "x-json"?: boolean;
  "x-seldom"?: boolean;
  "x-labels"?: Record<string, string>;
  "x-picker"?: string;
  "x-signing"?: boolean;
  "x-reference"?: boolean;
  "x-one-of"?: string[];
}

export interface NodeType {
  name: string;
  title: string;
  description: string;
  kind: string;
  effect: string;
  outputs: string[] | null;
  settings: Schema;
}

export type NodeTypes = Map<string, NodeType>;
export type Outputs = Record<string, string[] | null>;

export interface Issue {
  code: string;
  severity: "error" | "warning";
  node: string | null;
  message: string;
}

export interface Outline {
  valid: boolean;
  issues: Issue[];
  outputs: Outputs;
  sample: Json;
  next_times: string[] | null;
  webhook: { url: string; curl: string | null; has_secret: boolean } | null;
}

export interface Flow {
  id: string;
  name: string;
  version: number | null;
  revision: number;
  enabled: boolean;
  owner_name: string | null;
  saved_by: string;
  is_published: boolean;
  problems: string[];
  may: { edit: boolean; publish: boolean; run: boolean; take_over: boolean };
  webhook: { url: string; secret: string | null } | null;
}

export interface Variable {
  label: string;
  depth: number;
  reference: string;
  code: string | null;
  preview: string;
}

export interface VariableGroup {
  title: string;
  fields: Variable[];
}

export interface Choices {
  names: Record<string, string[]>;
  fields: Record<string, string[]>;
  may_store_secrets: boolean;
}

export interface Run {
  id: string;
  flow: string;
  flow_name: string;
  version: number | null;
  status: string;
  attempt: number;
  origin: string;
  parent: string | null;
  successor: string | null;
  error: string | null;
  error_code: string | null;
  waits_for: string | null;
  due_at: string | null;
  created_at: string;
  started_at: string | null;
  finished_at: string | null;
}

export interface Step {
  node: string;
  iteration: number[];
  attempt: number;
  status: string;
  input: Json;
  output: Json;
  logs: string[] | null;
  fired: string[] | null;
  error: string | null;
  started_at: string;
  finished_at: string | null;
}

export interface NodeRun {
  counts: Record<string, number>;
  fired: string[];
}

export interface RunMap {
  run: Run;
  graph: FlowFile;
  outputs: Outputs;
  nodes: Record<string, NodeRun>;
  /** The calls that a retry would send although they may have gone through, in this run or those that it called. */
  unknown: { run: string; node: string | null; iteration: number[] }[];
  may: Record<"see_data" | "see_flow" | "cancel" | "drive" | "inherit" | "give_output", boolean>;
}

export interface Page<T> {
  results: T[];
  count: number;
}
