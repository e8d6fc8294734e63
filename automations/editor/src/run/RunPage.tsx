import { Ban, Check, FastForward, RotateCw, X } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { ApiError, get, post, useGet } from "../api";
import { Canvas } from "../canvas/Canvas";
import { placed } from "../canvas/layout";
import { portsOf } from "../canvas/ports";
import { useReveal } from "../canvas/useReveal";
import { gettext } from "../i18n";
import type { Json } from "../json";
import { compact, pretty } from "../json";
import { flowUrl, page, runUrl } from "../page";
import type { NodeType, Page, RunMap } from "../types";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { Menu } from "../ui/Menu";
import { attempt } from "../ui/notices";
import { Status } from "../ui/Status";
import { NodeSteps } from "./NodeSteps";
import { RunSummary } from "./RunSummary";
import { StartedOverBanner, StartOverDialog } from "./StartOver";
import { MarkDoneDialog, SendAgainDialog, UnknownBanner } from "./UnknownOutcome";
import { useRunMap } from "./useRunMap";

export function RunPage() {
  const { map, error, refresh } = useRunMap(page.id);
  const types = useGet<Page<NodeType>>("node-types/");
  if (!map || !types.data) return <p className="loading">{error ?? types.error ?? gettext("Loading…")}</p>;
  return (
    <>
      <Actions map={map} refresh={refresh} />
      {error && <p className="banner bad">{error}</p>}
      <Body map={map} nodeTypes={types.data.results} />
    </>
  );
}

function Body({ map, nodeTypes }: { map: RunMap; nodeTypes: NodeType[] }) {
  const [selected, select] = useState<string[]>([]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the graph changes only with the version
  const drawing = useMemo(() => {
    const types = new Map(nodeTypes.map((type) => [type.name, type]));
    const ports = portsOf(map.graph, map.outputs, types);
    return { types, ports, file: placed(map.graph, ports) };
  }, [map.run.version, nodeTypes]);
  const picture = useMemo(
    () => ({ ...drawing, selected, run: map.nodes, dimsUnreached: true }),
    [drawing, selected, map.nodes],
  );
  const [node] = selected;
  useReveal(node);
  return (
    <div className="workspace">
      <Canvas picture={picture} onSelect={select} />
      <aside className="panel" aria-label={gettext("Details")}>
        <header>
          <h2>{node ?? gettext("This run")}</h2>
          {node !== undefined && <Button icon={X} label={gettext("Back to the run")} onClick={() => select([])} />}
        </header>
        <div className="body">
          {node === undefined ? (
            <RunSummary map={map} onSelect={(name) => select([name])} />
          ) : (
            <NodeSteps key={node} map={map} node={node} />
          )}
          {node === undefined && map.may.see_data && compact(map.nodes) === "{}" && <Payload />}
        </div>
      </aside>
    </div>
  );
}

/** A run that never began has no step to show it in. */
function Payload() {
  const { data } = useGet<{ trigger: Json }>(`runs/${page.id}/`);
  return data && <Code title={gettext("Payload")} text={pretty(data.trigger)} />;
}

function Actions({ map, refresh }: { map: RunMap; refresh: () => void }) {
  const { run, may, unknown } = map;
  const [asked, ask] = useState<{ retry: object } | "done" | "restart">();
  const close = () => ask(undefined);
  const send = async (action: string, body: object) => {
    const { id } = await post<{ id: string }>(`runs/${run.id}/${action}/`, body);
    if (id === run.id) refresh();
    else location.assign(runUrl(id));
  };
  // A page that was left open must not send a call of which it has shown no warning.
  const goOn = (action: string, body: object) =>
    attempt(async () => {
      try {
        const now = await get<RunMap>(`runs/${run.id}/map/`);
        if (now.run.attempt !== run.attempt || compact(now.unknown) !== compact(unknown))
          throw new ApiError(gettext("The run has changed since this page showed it. Look at it again."), "conflict");
        await send(action, { ...body, attempt: run.attempt });
        close();
      } catch (error) {
        if (error instanceof ApiError && error.code === "conflict") {
          close();
          refresh();
        }
        throw error;
      }
    });
  // Back from the new run shows this page as it was left.
  useEffect(() => {
    addEventListener("pageshow", refresh);
    return () => removeEventListener("pageshow", refresh);
  }, [refresh]);
  const retry = (body: object) => () => (unknown.length ? ask({ retry: body }) : goOn("retry", body));
  const act = (action: string) => () => attempt(() => send(action, {}));
  const hasFailed = run.status === "failed";
  const mayMark = may.drive && hasFailed && unknown.some((call) => call.run === run.id);
  return (
    <>
      <div className="toolbar">
        <a href={page.runs}>{gettext("Runs")}</a>
        <span className="quiet">›</span>
        <h1>{may.see_flow ? <a href={flowUrl(run.flow)}>{run.flow_name}</a> : run.flow_name}</h1>
        <Status status={run.status} />
        <span className="grow" />
        {may.drive && run.waits_for === "time" && (
          <Button icon={FastForward} onClick={act("end-delay")}>
            {gettext("End the delay")}
          </Button>
        )}
        {may.cancel && !run.finished_at && (
          <Button icon={Ban} onClick={act("cancel")}>
            {gettext("Cancel")}
          </Button>
        )}
        {may.inherit && (
          <Button primary onClick={retry({ as_me: true, mode: "newest" })}>
            {gettext("Continue as me")}
          </Button>
        )}
        {may.drive && hasFailed && run.version !== null && (
          <Button
            title={gettext("Go on at the failed node, in the published version")}
            onClick={retry({ mode: "newest" })}
          >
            {gettext("Retry in the newest version")}
          </Button>
        )}
        {may.drive && hasFailed && (
          <Button icon={RotateCw} primary title={gettext("Go on at the failed node")} onClick={retry({})}>
            {gettext("Retry")}
          </Button>
        )}
        {mayMark && (
          <Button icon={Check} title={gettext("Go on without making the call again")} onClick={() => ask("done")}>
            {gettext("Mark as done")}
          </Button>
        )}
        <Menu
          items={{
            [gettext("Start over as a new run")]: may.drive && run.finished_at !== null && (() => ask("restart")),
            [gettext("This flow's runs")]: () => location.assign(`${page.runs}?flow=${run.flow}`),
          }}
        />
      </div>
      <StartedOverBanner run={run} />
      <UnknownBanner map={map} />
      {asked === "restart" && (
        <StartOverDialog map={map} onClose={close} onConfirm={() => goOn("retry", { mode: "restart" })} />
      )}
      {asked === "done" && <MarkDoneDialog map={map} onClose={close} onConfirm={(body) => goOn("mark-done", body)} />}
      {typeof asked === "object" && (
        <SendAgainDialog map={map} onClose={close} onConfirm={() => goOn("retry", asked.retry)} />
      )}
    </>
  );
}
