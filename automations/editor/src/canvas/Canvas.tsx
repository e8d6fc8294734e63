import {
  Background,
  Controls,
  type Edge,
  MiniMap,
  type OnConnectEnd,
  type OnNodesChange,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { gettext } from "../i18n";
import { Editing, type EditingActions } from "./editing";
import { type Picture, toEdges, toNodes } from "./elements";
import { GRID, type Point, WIDTH } from "./layout";
import { type CardNode, NodeCard } from "./NodeCard";
import { Wire } from "./Wire";

const NODE_TYPES = { card: NodeCard };
const EDGE_TYPES = { wire: Wire };
const SNAP: Point = [GRID, GRID];
const DELETE_KEYS = ["Delete", "Backspace"];
const LABELS = {
  "node.a11yDescription.default": gettext(
    "Press Enter to open the node, the arrow keys to move it, or Delete to remove it.",
  ),
  "controls.ariaLabel": gettext("View"),
  "controls.zoomIn.ariaLabel": gettext("Zoom In"),
  "controls.zoomOut.ariaLabel": gettext("Zoom Out"),
  "controls.fitView.ariaLabel": gettext("Fit View"),
  "minimap.ariaLabel": gettext("Mini Map"),
};
export const FIT = { maxZoom: 1, padding: "50px" } as const;

interface Props {
  picture: Picture;
  onSelect: (names: string[]) => void;
  editing?: EditingActions;
  children?: ReactNode;
}

/** A drag stays in here until it ends, so that it redraws nothing else and is one step to undo. */
export function Canvas({ picture, onSelect, editing, children }: Props) {
  const view = useReactFlow();
  const [nodes, setNodes] = useState(() => toNodes(picture, []));
  const [edges, setEdges] = useState<Edge[]>([]);
  const latest = useRef(nodes);
  useLayoutEffect(() => {
    latest.current = toNodes(picture, latest.current);
    setNodes(latest.current);
    setEdges((before) => toEdges(picture, before));
  }, [picture]);

  const onNodesChange: OnNodesChange<CardNode> = (changes) => {
    const before = latest.current;
    const after = changes.applyTo(before);
    latest.current = after;
    setNodes(after);
    if (after.some((node, index) => node.selected !== before[index]?.selected)) {
      onSelect(after.filter((node) => node.selected).map((node) => node.id));
    }
    const moved = after.filter(
      (node, index) => !node.dragging && (before[index]?.dragging || node.position !== before[index]?.position),
    );
    if (moved.length) editing?.onMove(new Map(moved.map(({ id, position }) => [id, [position.x, position.y]])));
  };

  const pointOf = (event: MouseEvent | TouchEvent | React.MouseEvent): Point => {
    const { clientX, clientY } = "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
    const { x, y } = view.screenToFlowPosition({ x: clientX, y: clientY });
    return [x, y - 26];
  };

  const onConnectEnd: OnConnectEnd = (event, { isValid, fromHandle }) => {
    if (isValid || !fromHandle) return;
    const [x, y] = pointOf(event);
    const { nodeId, id, type } = fromHandle;
    const onto = (event.target as Element).closest?.(".react-flow__node")?.getAttribute("data-id");
    if (!onto) {
      editing?.onAdd(
        type === "source" ? { at: [x, y], from: nodeId, output: id?.slice(1) } : { at: [x - WIDTH, y], to: nodeId },
      );
    } else if (type === "source" && onto !== nodeId) {
      editing?.onConnect({ from: nodeId, output: id?.slice(1), to: onto });
    }
  };

  return (
    <Editing value={editing}>
      <div className="canvas">
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={onNodesChange}
          onEdgesChange={(changes) => setEdges((before) => changes.applyTo(before))}
          onConnect={({ source, sourceHandle, target }) =>
            editing?.onConnect({ from: source, output: sourceHandle?.slice(1), to: target })
          }
          onConnectEnd={onConnectEnd}
          onPaneClick={(event) => event.detail === 2 && editing?.onAdd({ at: pointOf(event) })}
          onBeforeDelete={async (gone) => {
            editing?.onRemove(
              gone.nodes.map((node) => node.id),
              gone.edges.map((edge) => edge.id),
            );
            return false;
          }}
          isValidConnection={({ source, target }) => source !== target}
          nodesDraggable={Boolean(editing)}
          nodesConnectable={Boolean(editing)}
          edgesFocusable={false}
          deleteKeyCode={DELETE_KEYS}
          connectOnClick={false}
          connectionDragThreshold={4}
          selectNodesOnDrag={false}
          zoomOnDoubleClick={false}
          snapToGrid
          ariaLabelConfig={LABELS}
          snapGrid={SNAP}
          minZoom={0.05}
          fitView
          fitViewOptions={FIT}
        >
          <Background gap={20} />
          <Controls showInteractive={false} fitViewOptions={FIT} />
          <MiniMap pannable zoomable style={{ width: 140, height: 90 }} />
        </ReactFlow>
        {children}
      </div>
    </Editing>
  );
}
