import { useState } from "react";
import { useGet } from "../api";
import { duration, itemOf, place, when } from "../format";
import { gettext } from "../i18n";
import { compact } from "../json";
import { page, runUrl } from "../page";
import type { Page, Run, RunMap, Step } from "../types";
import { Linked } from "../ui/Linked";
import { statusName } from "../ui/Status";
import { Pager } from "./Pager";

const PAGE = 50;

export function WaitsFor({ run }: { run: Run }) {
  const until = run.due_at && when(run.due_at);
  if (run.status === "pending") {
    return until ? gettext("It goes on at %(time)s.", { time: until }) : gettext("It waits for its turn.");
  }
  if (run.waits_for === "time") return gettext("It waits until %(time)s.", { time: until });
  if (run.waits_for === "flow") return gettext("It waits for another flow.");
  if (run.waits_for !== "approval") return run.waits_for && gettext("It waits for a signal.");
  if (!page.inbox) return gettext("It waits for a decision.");
  return <Linked text={gettext("It waits for a decision in the <a>inbox</a>.")} href={page.inbox} target="_blank" />;
}

export function RunSummary({ map, onSelect }: { map: RunMap; onSelect: (node: string) => void }) {
  const { run } = map;
  const [index, setIndex] = useState(0);
  const { data } = useGet<Page<Step>>(
    `runs/${run.id}/steps/?data=false&limit=${PAGE}&offset=${index * PAGE}`,
    compact(map.nodes),
  );
  const facts = {
    [gettext("Created")]: when(run.created_at),
    [gettext("Took")]: duration(run.started_at, run.finished_at),
    [gettext("Origin")]: run.origin,
    [gettext("Version")]: run.version ?? gettext("A test"),
    [gettext("Attempt")]: run.attempt,
    [gettext("Caused by")]: run.parent && <a href={runUrl(run.parent)}>{gettext("Another run")}</a>,
    [gettext("Replaced by")]: run.successor && <a href={runUrl(run.successor)}>{gettext("A new run")}</a>,
  };
  return (
    <>
      {run.error && <p className={`problem ${run.status === "failed" ? "error" : ""}`}>{run.error}</p>}
      {(run.waits_for || run.status === "pending") && (
        <p className="problem">
          <WaitsFor run={run} />
        </p>
      )}
      <dl className="facts">
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      <div className="line">
        <h3>{gettext("Steps")}</h3>
        <Pager of="pages" index={index} count={Math.ceil((data?.count ?? 0) / PAGE)} onChange={setIndex} />
      </div>
      {data?.count === 0 && <p className="quiet">{gettext("None.")}</p>}
      <div className="list">
        {data?.results.map((step) => (
          <button
            type="button"
            key={`${place(step.node, step.iteration)} ${step.attempt}`}
            onClick={() => onSelect(step.node)}
          >
            <span className={`dot ${step.status}`} role="img" aria-label={statusName(step.status)} />
            <span className="grow">
              {step.node}
              {step.iteration.length > 0 && (
                <span className="quiet"> {gettext("item %(item)s", { item: itemOf(step.iteration) })}</span>
              )}
              {step.attempt > 1 && (
                <span className="quiet"> {gettext("attempt %(number)s", { number: step.attempt })}</span>
              )}
            </span>
            <span className="quiet">
              {step.status === "skipped" ? gettext("skipped") : duration(step.started_at, step.finished_at)}
            </span>
          </button>
        ))}
      </div>
    </>
  );
}
