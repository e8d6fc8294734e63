import { Copy } from "lucide-react";
import { useState } from "react";
import { Button } from "./Button";
import { attempt, notify } from "./notices";

const SHOWN = 20_000;

export function Code({ title, text }: { title: string; text: string }) {
  const [whole, setWhole] = useState(false);
  const copy = async () => {
    if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text);
    notify("Copied.");
  };
  return (
    <section className="code" aria-label={title}>
      <header>
        <h3>{title}</h3>
        <Button icon={Copy} label={`Copy ${title}`} onClick={() => attempt(copy)} />
      </header>
      <pre>{whole ? text : text.slice(0, SHOWN)}</pre>
      {!whole && text.length > SHOWN && (
        <Button onClick={() => setWhole(true)}>Show all {text.length.toLocaleString()} characters</Button>
      )}
    </section>
  );
}
