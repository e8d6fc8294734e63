import { Rocket } from "lucide-react";
import { useState } from "react";
import { messageOf } from "../../api";
import { gettext } from "../../i18n";
import type { Flow } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { changeFlow } from "../server";
import { closeDialog, setState, useEditor } from "../store";
import { Webhook } from "../TriggerInfo";
import { Diff, OthersChanges } from "./Diff";
import { Replay } from "./Replay";

export function PublishDialog() {
  const { flow, outline } = useEditor();
  const [published, setPublished] = useState<Flow>();
  const [problem, setProblem] = useState("");
  if (published) return <Published flow={published} />;
  const done = (now: Flow) => {
    setState({ mergedIn: [] });
    setPublished(now);
  };
  const publish = () =>
    changeFlow("publish", { revision: flow.revision }).then(done, (error) => setProblem(messageOf(error)));
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button icon={Rocket} primary disabled={!outline.valid} onClick={publish}>
        {gettext("Publish now")}
      </Button>
    </>
  );
  return (
    <Dialog
      title={
        flow.version
          ? gettext("Changes since version %(version)s", { version: flow.version })
          : gettext("The first version")
      }
      className="wide"
      onClose={closeDialog}
      actions={actions}
    >
      <OthersChanges />
      {outline.issues.map(({ node, message, severity }) => (
        <p key={`${node} ${message}`} className={`problem ${severity}`}>
          {node && <strong>{node}: </strong>}
          {message}
        </p>
      ))}
      {flow.version && outline.valid && <Replay />}
      <Diff />
    </Dialog>
  );
}

export function Published({ flow }: { flow: Flow }) {
  return (
    <Dialog
      key="published"
      title={gettext("Version %(version)s is published", { version: flow.version })}
      onClose={closeDialog}
      actions={
        <Button primary data-focus onClick={closeDialog}>
          {gettext("Done")}
        </Button>
      }
    >
      <p>
        {flow.enabled
          ? gettext("New runs use it from now on.")
          : gettext("The flow is disabled, so its trigger starts no runs.")}
      </p>
      <Webhook secret={flow.webhook?.secret} />
    </Dialog>
  );
}
