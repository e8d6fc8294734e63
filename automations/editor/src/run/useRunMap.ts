import { useEffect, useState } from "react";
import { ApiError, get, messageOf } from "../api";
import type { RunMap } from "../types";

/** Follows a run until it ends: quickly at first, and never so often that a large run keeps the server busy. */
export function useRunMap(id: string | undefined) {
  const [state, setState] = useState<{ map?: RunMap; error?: string }>({});
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round starts the following anew
  useEffect(() => {
    let [wanted, timer, pause] = [true, 0, 100];
    const look = async () => {
      const began = performance.now();
      let goesOn = true;
      try {
        if (!document.hidden || pause === 100) {
          const map = await get<RunMap>(`runs/${id}/map/`);
          if (wanted) setState({ map });
          goesOn = !map.run.finished_at;
        }
      } catch (error) {
        if (wanted) setState((before) => ({ ...before, error: messageOf(error) }));
        goesOn = !(error instanceof ApiError && error.code === "not-found");
      }
      pause = Math.max(Math.min(pause * 1.3, 1500), 4 * (performance.now() - began));
      if (wanted && goesOn) timer = window.setTimeout(look, pause);
    };
    if (id) look();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [id, round]);
  return {
    map: state.map?.run.id === id ? state.map : undefined,
    error: state.error,
    refresh: () => setRound((n) => n + 1),
  };
}
