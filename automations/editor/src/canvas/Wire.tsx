import { BaseEdge, EdgeLabelRenderer, type EdgeProps, getBezierPath, getSmoothStepPath } from "@xyflow/react";
import { Plus, Trash2 } from "lucide-react";
import { memo, use } from "react";
import { gettext } from "../i18n";
import { Button } from "../ui/Button";
import { Editing } from "./editing";
import { WIDTH } from "./layout";

const BEND = 50;

export const Wire = memo((props: EdgeProps) => {
  const { id, source, target, sourceHandleId, selected } = props;
  // A long edge keeps to its output's row, which the layout leaves free, and bends only at the end.
  const { sourceX, sourceY, targetX } = props;
  const bendsAt = targetX - sourceX > WIDTH ? targetX - BEND : sourceX;
  const below = Math.max(sourceY, props.targetY) + 90;
  const [curve, x, y] =
    targetX < sourceX
      ? getSmoothStepPath({ ...props, centerY: below, borderRadius: 12 })
      : getBezierPath({ ...props, sourceX: bendsAt });
  const path = `M${sourceX},${sourceY} L${curve.slice(1)}`;
  const editing = use(Editing);
  const insert = () => editing?.onAdd({ from: source, output: sourceHandleId?.slice(1), to: target, edge: id });
  return (
    <>
      <BaseEdge path={path} />
      {selected && editing && (
        <EdgeLabelRenderer>
          <div
            className="wire-tools nodrag nopan"
            style={{ transform: `translate(${x}px, ${y}px) translate(-50%, -50%)` }}
          >
            <Button icon={Plus} label={gettext("Insert a node")} onClick={insert} />
            <Button icon={Trash2} label={gettext("Delete the edge")} onClick={() => editing.onRemove([], [id])} />
          </div>
        </EdgeLabelRenderer>
      )}
    </>
  );
});
