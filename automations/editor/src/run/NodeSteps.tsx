import { type ReactNode, useState } from "react";
import { useGet } from "../api";
import { duration, itemOf, when } from "../format";
import { gettext } from "../i18n";
import { compact, own, pretty } from "../json";
import { page } from "../page";
import type { Page, RunMap, Step } from "../types";
import { Code } from "../ui/Code";
import { Status } from "../ui/Status";
import { Pager } from "./Pager";

interface Props {
  map: RunMap;
  node: string;
  extra?: (step: Step) => ReactNode;
}

/** One node's steps, one at a time: each item of a loop, and each attempt. It opens at the last, where a run stands. */
export function NodeSteps({ map, node, extra }: Props) {
  const counts = own(map.nodes, node)?.counts ?? {};
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const [onlyFailed, setOnlyFailed] = useState(false);
  const [chosen, choose] = useState<number>();
  const { data, error } = useGet<Page<Step>>(
    `runs/${map.run.id}/steps/?${new URLSearchParams({ node, status: onlyFailed ? "failed" : "", limit: "1", offset: String(chosen ?? Math.max(total - 1, 0)) })}`,
    compact(counts),
  );
  if (!total)
    return (
      <p className="quiet">
        {map.run.finished_at
          ? gettext("The run did not reach this node.")
          : gettext("The run has not reached this node.")}
      </p>
    );
  const step = data?.results[0];
  const filter = (on: boolean) => {
    setOnlyFailed(on);
    choose(0);
  };
  return (
    <div className="steps">
      <div className="line">
        <Pager
          of="steps"
          index={chosen ?? total - 1}
          count={onlyFailed ? (data?.count ?? 0) : total}
          onChange={choose}
        />
        {total > (counts.failed ?? total) && (
          <label className="check">
            <input type="checkbox" checked={onlyFailed} onChange={() => filter(!onlyFailed)} /> {gettext("Only failed")}
          </label>
        )}
      </div>
      {error && <p className="problem error">{error}</p>}
      {step && <StepView step={step} seesData={map.may.see_data} />}
      {step && extra?.(step)}
    </div>
  );
}

/** The output itself, or those of its fields that are files. */
function filesIn(output: unknown) {
  const isFile = (value: unknown): value is { file: string; name: string } =>
    ["file", "name", "type"].every((key) => typeof Object(value)[key] === "string");
  return [output, ...(Array.isArray(output) ? [] : Object.values(Object(output)))].filter(isFile);
}

/** The one that a failed browser step names in its error. */
function screenshotIn(error: string | null) {
  const file = error?.match(/.*The screenshot is file ([0-9a-f-]{36})\./s)?.[1];
  return file ? [{ file, name: undefined }] : [];
}

function StepView({ step, seesData }: { step: Step; seesData: boolean }) {
  const facts = [
    step.iteration.length > 0 && gettext("Item %(item)s", { item: itemOf(step.iteration) }),
    gettext("Attempt %(number)s", { number: step.attempt }),
    duration(step.started_at, step.finished_at),
  ];
  return (
    <>
      <p className="line">
        <Status status={step.status} />
        <span className="quiet" title={when(step.started_at)}>
          {facts.filter(Boolean).join(" · ")}
        </span>
      </p>
      {step.error && <p className="problem error">{step.error}</p>}
      {!seesData && <p className="quiet">{gettext("You may see how this run went, but not its data.")}</p>}
      {[...filesIn(step.output), ...screenshotIn(seesData ? step.error : null)].map(({ file, name }) => (
        <p key={file}>
          <a href={`${page.api}files/${encodeURIComponent(file)}/`}>
            {name === undefined ? gettext("Download the screenshot") : gettext("Download %(name)s", { name })}
          </a>
        </p>
      ))}
      {seesData && step.status === "succeeded" && <Code title={gettext("Output")} text={pretty(step.output)} />}
      {step.input !== null && compact(step.input) !== "{}" && (
        <Code title={gettext("Input")} text={pretty(step.input)} />
      )}
      {step.logs?.[0] !== undefined && <Code title={gettext("Log")} text={step.logs.join("\n")} />}
    </>
  );
}
