import { useState } from "react";
import { useGet } from "../api";
import { duration, place, when } from "../format";
import { compact } from "../json";
import { page, runUrl } from "../page";
import type { Page, Run, RunMap, Step } from "../types";
import { Pager } from "./Pager";

const PAGE = 50;

export function WaitsFor({ run }: { run: Run }) {
  const until = run.due_at && when(run.due_at);
  if (run.status === "pending") return until ? `It goes on at ${until}.` : "It waits for its turn.";
  if (run.waits_for === "time") return `It waits until ${until}.`;
  if (run.waits_for === "approval") {
    return (
      <>
        It waits for a decision
        {page.inbox && (
          <>
            {" in the "}
            <a href={page.inbox} target="_blank" rel="noopener">
              inbox
            </a>
          </>
        )}
        .
      </>
    );
  }
  return run.waits_for && `It waits for ${run.waits_for === "flow" ? "another flow" : "a signal"}.`;
}

export function RunSummary({ map, onSelect }: { map: RunMap; onSelect: (node: string) => void }) {
  const { run } = map;
  const [index, setIndex] = useState(0);
  const { data } = useGet<Page<Step>>(
    `runs/${run.id}/steps/?data=false&limit=${PAGE}&offset=${index * PAGE}`,
    compact(map.nodes),
  );
  const facts = {
    Created: when(run.created_at),
    Took: duration(run.started_at, run.finished_at),
    Origin: run.origin,
    Version: run.version ?? "A test",
    Attempt: run.attempt,
    "Caused by": run.parent && <a href={runUrl(run.parent)}>Another run</a>,
    "Replaced by": run.successor && <a href={runUrl(run.successor)}>A new run</a>,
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
        <h3>Steps</h3>
        <Pager noun="page" index={index} count={Math.ceil((data?.count ?? 0) / PAGE)} onChange={setIndex} />
      </div>
      {data?.count === 0 && <p className="quiet">None.</p>}
      <div className="list">
        {data?.results.map((step) => (
          <button
            type="button"
            key={`${place(step.node, step.iteration)} ${step.attempt}`}
            onClick={() => onSelect(step.node)}
          >
            <span className={`dot ${step.status}`} role="img" aria-label={step.status} />
            <span className="grow">
              {step.node}
              {step.iteration.length > 0 && (
                <span className="quiet"> item {step.iteration.map((each) => each + 1).join(".")}</span>
              )}
              {step.attempt > 1 && <span className="quiet"> attempt {step.attempt}</span>}
            </span>
            <span className="quiet">
              {step.status === "skipped" ? "skipped" : duration(step.started_at, step.finished_at)}
            </span>
          </button>
        ))}
      </div>
    </>
  );
}
