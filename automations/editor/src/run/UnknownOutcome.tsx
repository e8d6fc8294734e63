/** What the run page says and asks about a call that may have gone through. */
import { useState } from "react";
import { messageOf } from "../api";
import { TextEditor } from "../form/TextEditor";
import { own, parse } from "../json";
import { runUrl } from "../page";
import type { RunMap } from "../types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";

const MOST_NAMED = 3;

interface Props {
  map: RunMap;
  onClose: () => void;
  onConfirm: (body: object) => Promise<void>;
}

const forItem = (indexes: number[] = []) => (indexes.length ? ` for item ${indexes.map((n) => n + 1).join(".")}` : "");

function Warning({ map: { run, unknown } }: { map: RunMap }) {
  return (
    <>
      {unknown.slice(0, MOST_NAMED).map((call) => (
        <span key={call.run}>
          {call.node === null ? "A call" : `The call of “${call.node}”`}
          {forItem(call.iteration)}
          {call.run !== run.id && (
            <>
              {" in "}
              <a href={runUrl(call.run)}>a run that this one called</a>
            </>
          )}
          {" may have gone through. "}
        </span>
      ))}
      {unknown.length > MOST_NAMED && "So may calls in more of the runs that this one called. "}
    </>
  );
}

export function UnknownBanner({ map }: { map: RunMap }) {
  const { run, unknown } = map;
  if (!unknown.length) return null;
  const isOwn = unknown.some((call) => call.run === run.id);
  const ifDone = isOwn ? "mark the step as done" : "mark the step as done in that run, and then retry this one";
  return (
    <div className="banner" role="status">
      <span>
        <Warning map={map} />
        {run.status === "failed" && `Check with the other system. If it did, ${ifDone}. If not, retry.`}
      </span>
    </div>
  );
}

export function SendAgainDialog({ map, onClose, onConfirm }: Props) {
  const actions = (
    <>
      <span className="grow" />
      <Button data-focus onClick={onClose}>
        Do not send
      </Button>
      <Button primary onClick={() => onConfirm({})}>
        Send it again
      </Button>
    </>
  );
  return (
    <Dialog title="Send the call again?" onClose={onClose} actions={actions}>
      <p className="problem warning">
        <Warning map={map} />
        If it did, sending it again may do the same thing twice.
      </p>
    </Dialog>
  );
}

export function MarkDoneDialog({ map, onClose, onConfirm }: Props) {
  const call = map.unknown.find((each) => each.run === map.run.id);
  const node = call?.node ?? "";
  const outputs = own(map.outputs, node) ?? [];
  const [text, setText] = useState("");
  const [fire, setFire] = useState(outputs.length > 1 ? outputs[0] : undefined);
  const [problem, setProblem] = useState("");
  const confirm = async () => {
    try {
      await onConfirm({ output: text.trim() ? parse(text) : null, fire: fire && [fire] });
    } catch (error) {
      setProblem(`The output is not JSON: ${messageOf(error)}`);
    }
  };
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button primary onClick={confirm}>
        Go on without the call
      </Button>
    </>
  );
  return (
    <Dialog title="Mark the step as done" onClose={onClose} actions={actions}>
      <p>
        Do this if you have seen that the call of “{node}”{forItem(call?.iteration)} went through. The run goes on after
        it.
        {map.run.parent && " If another run has failed because of this one, retry that run afterwards."}
      </p>
      {fire !== undefined && (
        <label className="field">
          <span className="label">Go on by</span>
          <select value={fire} onChange={({ target }) => setFire(target.value)}>
            {outputs.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      {map.may.give_output ? (
        <>
          <h3>Its output as JSON, if later nodes read it</h3>
          <div className="tall">
            <TextEditor label="Output" value={text} onChange={setText} language="json" literal />
          </div>
        </>
      ) : (
        <p className="quiet">Later nodes read its output as null. Only the run's owner can give another.</p>
      )}
    </Dialog>
  );
}
