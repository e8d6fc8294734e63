import { useReactFlow } from "@xyflow/react";
import { useEffect } from "react";
import { WIDTH } from "./layout";

const MARGIN = 40;

/** Pans just enough to show the node, as when the panel has opened over it. */
export function useReveal(name: string | undefined, covered = 0) {
  const view = useReactFlow();
  useEffect(() => {
    const frame = requestAnimationFrame(() => {
      const node = name === undefined ? undefined : view.getNode(name);
      const canvas = document.querySelector("#automations .canvas");
      if (!node || !canvas) return;
      const { x, y, zoom } = view.getViewport();
      const beside = canvas.clientWidth < innerWidth ? covered : 0; // on a phone, nothing lies beside the canvas
      const shift = (start: number, size: number, room: number) =>
        start < 0 ? MARGIN - start : start + size > room ? room - MARGIN - start - size : 0;
      view.setViewport({
        x: x + shift(x + node.position.x * zoom, WIDTH * zoom + 16, canvas.clientWidth - beside),
        y: y + shift(y + node.position.y * zoom, 100 * zoom, canvas.clientHeight),
        zoom,
      });
    });
    return () => cancelAnimationFrame(frame);
  }, [name, covered, view]);
}
