import { Handle, type Node, type NodeProps, Position, useUpdateNodeInternals } from "@xyflow/react";
import { Check, Hourglass, Pin, TriangleAlert, X } from "lucide-react";
import { memo, use, useEffect, useRef } from "react";
import { gettext, ngettext } from "../i18n";
import type { Issue, NodeRun } from "../types";
import { Editing } from "./editing";
import { NodeIcon } from "./NodeIcon";

export type CardData = {
  type: string;
  title: string;
  isTrigger: boolean;
  disabled: boolean;
  pinned: boolean;
  ports: string[];
  issues: Issue[];
  run?: NodeRun;
  unreached: boolean;
};
export type CardNode = Node<CardData, "card">;

// An empty name, which a switch's case may have, would mean "any handle".
export const handleId = (port: string) => `>${port}`;

export const NodeCard = memo(({ id, data, isConnectable }: NodeProps<CardNode>) => {
  const { ports, issues, run } = data;
  const editing = use(Editing);
  const remeasure = useUpdateNodeInternals();
  const measured = useRef(ports);
  useEffect(() => {
    if (String(measured.current) !== String(ports)) remeasure(id);
    measured.current = ports;
  }, [id, ports, remeasure]);

  const handle = (port: string) => (
    <Handle
      id={handleId(port)}
      type="source"
      position={Position.Right}
      isConnectable={isConnectable}
      title={editing && gettext("Drag to connect, or click to add a node")}
      onClick={() => editing?.onAdd({ from: id, output: port })}
    />
  );
  const severity = issues.some((issue) => issue.severity === "error") ? "error" : "warning";
  const status = data.unreached ? "unreached" : run && statusOf(run);
  return (
    <div className={`card ${data.disabled ? "disabled" : ""}`} data-status={status} data-issue={issues[0] && severity}>
      <div className="head">
        {!data.isTrigger && <Handle type="target" position={Position.Left} isConnectable={isConnectable} />}
        <NodeIcon type={data.type} />
        <div className="names">
          <strong title={id}>{id}</strong>
          <span>{data.disabled ? gettext("Disabled") : data.title}</span>
        </div>
        {ports.length === 1 && handle(ports[0] ?? "")}
      </div>
      {ports.length > 1 &&
        ports.map((port) => (
          <div key={port} className="port">
            <span>{port}</span>
            {handle(port)}
          </div>
        ))}
      <div className="badges">
        {data.pinned && <Badge kind="pinned" icon={Pin} label={gettext("Its output is pinned in tests")} />}
        {issues[0] && (
          <Badge kind={severity} icon={TriangleAlert} label={issues.map((each) => each.message).join("\n")} />
        )}
        {BADGES.map(([kind, icon, label]) => {
          const count = run?.counts[kind];
          return count && <Badge key={kind} kind={kind} icon={icon} label={label(count)} count={count} />;
        })}
      </div>
    </div>
  );
});

const BADGES = [
  ["failed", X, (count: number) => ngettext("%(count)s failed", "%(count)s failed", count)],
  ["succeeded", Check, (count: number) => ngettext("%(count)s succeeded", "%(count)s succeeded", count)],
  ["waiting", Hourglass, (count: number) => ngettext("%(count)s waiting", "%(count)s waiting", count)],
] as const;

function statusOf({ counts }: NodeRun): string {
  if (counts.waiting) return "waiting";
  if (counts.failed) return counts.succeeded ? "succeeded_with_errors" : "failed";
  return counts.succeeded ? "succeeded" : "skipped";
}

function Badge({
  kind,
  icon: Icon,
  label,
  count = 1,
}: {
  kind: string;
  icon: typeof X;
  label: string;
  count?: number;
}) {
  return (
    <span className={`badge ${kind}`} role="img" aria-label={label} title={label}>
      <Icon size={11} strokeWidth={3} />
      {count > 1 && count.toLocaleString()}
    </span>
  );
}
