import { BaseEdge, EdgeLabelRenderer, type EdgeProps, getBezierPath } from "@xyflow/react";
import { Plus, Trash2 } from "lucide-react";
import { memo, use } from "react";
import { Button } from "../ui/Button";
import { Editing } from "./editing";

export const Wire = memo((props: EdgeProps) => {
  const { id, source, target, sourceHandleId, selected } = props;
  const [path, x, y] = getBezierPath(props);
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
            <Button icon={Plus} label="Insert a node" onClick={insert} />
            <Button icon={Trash2} label="Delete the edge" onClick={() => editing.onRemove([], [id])} />
          </div>
        </EdgeLabelRenderer>
      )}
    </>
  );
});
