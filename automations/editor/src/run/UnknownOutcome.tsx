/** What the run page says and asks about a call that may have gone through. */

import { useState } from "react";
import { messageOf } from "../api";
import { TextEditor } from "../form/TextEditor";
import { itemOf } from "../format";
import { gettext } from "../i18n";
import { own, parse } from "../json";
import { runUrl } from "../page";
import type { RunMap } from "../types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Linked } from "../ui/Linked";

const MOST_NAMED = 3;

interface Props {
  map: RunMap;
  onClose: () => void;
  onConfirm: (body: object) => Promise<void>;
}

/** It is the subject of the sentences below. */
function callName({ node, iteration }: RunMap["unknown"][number]): string {
  const item = itemOf(iteration);
  if (node === null) return item ? gettext("A call for item %(item)s", { item }) : gettext("A call");
  return item
    ? gettext("The call of “%(node)s” for item %(item)s", { node, item })
    : gettext("The call of “%(node)s”", { node });
}

export function Warning({ map: { run, unknown } }: { map: RunMap }) {
  return (
    <>
      {unknown.slice(0, MOST_NAMED).map((each) => (
        <span key={each.run}>
          {each.run === run.id ? (
            gettext("%(call)s may have gone through.", { call: callName(each) })
          ) : (
            <Linked
              text={gettext("%(call)s in <a>a run that this one called</a> may have gone through.", {
                call: callName(each),
              })}
              href={runUrl(each.run)}
            />
          )}{" "}
        </span>
      ))}
      {unknown.length > MOST_NAMED && `${gettext("So may calls in more of the runs that this one called.")} `}
    </>
  );
}

export function UnknownBanner({ map }: { map: RunMap }) {
  const { run, unknown } = map;
  if (!unknown.length) return null;
  const isOwn = unknown.some((call) => call.run === run.id);
  const advice = isOwn
    ? gettext("Check with the other system. If it did, mark the step as done. If not, retry.")
    : gettext(
        "Check with the other system. If it did, mark the step as done in that run, and then retry this one. If not, retry.",
      );
  return (
    <div className="banner" role="status">
      <span>
        <Warning map={map} />
        {run.status === "failed" && advice}
      </span>
    </div>
  );
}

export function SendAgainDialog({ map, onClose, onConfirm }: Props) {
  const actions = (
    <>
      <span className="grow" />
      <Button data-focus onClick={onClose}>
        {gettext("Do not send")}
      </Button>
      <Button primary onClick={() => onConfirm({})}>
        {gettext("Send it again")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Send the call again?")} onClose={onClose} actions={actions}>
      <p className="problem warning">
        <Warning map={map} />
        {gettext("If it did, sending it again may do the same thing twice.")}
      </p>
    </Dialog>
  );
}

export function MarkDoneDialog({ map, onClose, onConfirm }: Props) {
  const call = map.unknown.find((each) => each.run === map.run.id);
  const node = call?.node ?? "";
  const item = itemOf(call?.iteration ?? []);
  const outputs = own(map.outputs, node) ?? [];
  const [text, setText] = useState("");
  const [fire, setFire] = useState(outputs.length > 1 ? outputs[0] : undefined);
  const [problem, setProblem] = useState("");
  const confirm = async () => {
    try {
      await onConfirm({ output: text.trim() ? parse(text) : null, fire: fire && [fire] });
    } catch (error) {
      setProblem(gettext("The output is not JSON: %(problem)s", { problem: messageOf(error) }));
    }
  };
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button primary onClick={confirm}>
        {gettext("Go on without the call")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Mark the step as done")} onClose={onClose} actions={actions}>
      <p>
        {item
          ? gettext(
              "Do this if you have seen that the call of “%(node)s” for item %(item)s went through. The run goes on after it.",
              { node, item },
            )
          : gettext("Do this if you have seen that the call of “%(node)s” went through. The run goes on after it.", {
              node,
            })}{" "}
        {map.run.parent && gettext("If another run has failed because of this one, retry that run afterwards.")}
      </p>
      {fire !== undefined && (
        <label className="field">
          <span className="label">{gettext("Go on by")}</span>
          <select value={fire} onChange={({ target }) => setFire(target.value)}>
            {outputs.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      {map.may.give_output ? (
        <>
          <h3>{gettext("Its output as JSON, if later nodes read it")}</h3>
          <div className="tall">
            <TextEditor label={gettext("Output")} value={text} onChange={setText} language="json" literal />
          </div>
        </>
      ) : (
        <p className="quiet">
          {gettext("Later nodes read its output as null. Only the run's owner can give another.")}
        </p>
      )}
    </Dialog>
  );
}
