import { Copy } from "lucide-react";
import { useState } from "react";
import { gettext, ngettext } from "../i18n";
import { Button } from "./Button";
import { attempt, notify } from "./notices";

const SHOWN = 20_000;

export function Code({ title, text }: { title: string; text: string }) {
  const [whole, setWhole] = useState(false);
  const copy = async () => {
    if (!navigator.clipboard)
      throw new Error(gettext("The browser allows copying only over HTTPS. Select the text instead."));
    await navigator.clipboard.writeText(text);
    notify(gettext("Copied."));
  };
  return (
    <section className="code" aria-label={title}>
      <header>
        <h3>{title}</h3>
        <Button icon={Copy} label={gettext("Copy %(title)s", { title })} onClick={() => attempt(copy)} />
      </header>
      <pre>{whole ? text : text.slice(0, SHOWN)}</pre>
      {!whole && text.length > SHOWN && (
        <Button onClick={() => setWhole(true)}>
          {ngettext("Show all %(count)s character", "Show all %(count)s characters", text.length)}
        </Button>
      )}
    </section>
  );
}
