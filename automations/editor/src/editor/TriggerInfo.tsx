import { useState } from "react";
import { gettext } from "../i18n";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { attempt } from "../ui/notices";
import { changeFlow } from "./server";
import { useEditor } from "./store";

export function TriggerInfo() {
  const { outline, flow } = useEditor();
  const [secret, setSecret] = useState<string | null>();
  const replace = async () => {
    if (confirm(gettext("Senders that use the old secret will be refused. Replace it?")))
      setSecret((await changeFlow("rotate-secret")).webhook?.secret);
  };
  return (
    <>
      {outline.next_times && <Code title={gettext("Next times")} text={outline.next_times.map(inItsZone).join("\n")} />}
      <Webhook secret={secret} />
      {outline.webhook?.has_secret && flow.may.publish && (
        <Button onClick={() => attempt(replace)}>{gettext("Replace the secret")}</Button>
      )}
    </>
  );
}

/** The clock time as the server wrote it, and not as it is where the browser is. */
function inItsZone(time: string): string {
  const style = {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    timeZone: "UTC",
  } as const;
  return `${new Date(`${time.slice(0, 19)}Z`).toLocaleString(undefined, style)} (UTC${time.slice(19).replace("+00:00", "")})`;
}

export function Webhook({ secret }: { secret?: string | null }) {
  const { outline, flow } = useEditor();
  if (!outline.webhook) return null;
  // Without AUTOMATIONS_BASE_URL, the server knows only the path.
  const { url: given } = outline.webhook;
  const url = new URL(given, location.origin).href;
  const curl = outline.webhook.curl?.replace(given, url);
  return (
    <>
      <Code title={gettext("URL")} text={url} />
      {secret && <Code title={gettext("Secret, shown only now")} text={secret} />}
      {curl && <Code title="curl" text={secret ? curl.replace("$SECRET", secret) : curl} />}
      {flow.webhook?.url !== given && <p className="quiet">{gettext("It answers there once this is published.")}</p>}
    </>
  );
}
