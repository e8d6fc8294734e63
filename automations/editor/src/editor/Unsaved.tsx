/** Unsaved work is guarded twice: leaving asks first, and the browser keeps a copy in case it cannot ask. */

import { useEffect, useState } from "react";
import { when } from "../format";
import { gettext } from "../i18n";
import { compact, parse } from "../json";
import { page } from "../page";
import type { FlowFile } from "../types";
import { Button } from "../ui/Button";
import { attempt } from "../ui/notices";
import { holdsPastedSecret, withoutTypedSecrets } from "./secrets";
import { setAside } from "./server";
import { type Base, base, change, isDirty, state, useEditor } from "./store";

interface Copy extends Base {
  key: string;
  file: FlowFile;
  at: string;
}

const PREFIX = `automations:${page.user}:${page.id}:`;
// One for each visit, so that neither another tab nor new edits overwrite a copy that nobody has answered.
const KEY = PREFIX + Date.now();

/** An earlier release may have saved a token in a draft. `tainted` is that revision, of which no copy is made. */
function keepCopy(tainted?: number) {
  const { file, outline } = state();
  try {
    if (isDirty() && base().revision !== tainted && !holdsPastedSecret(outline))
      localStorage.setItem(
        KEY,
        compact({ key: KEY, file: withoutTypedSecrets(file), ...base(), at: new Date().toISOString() }),
      );
    else localStorage.removeItem(KEY);
  } catch {
    // Storage is full or switched off, which leaves the question on leaving.
  }
}

function newestCopy(): Copy | undefined {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && key !== KEY);
    const copies = keys.sort().map((key) => parse<Copy>(localStorage.getItem(key) ?? ""));
    return copies.findLast((copy) => compact(copy.file) !== state().saved);
  } catch {
    return undefined;
  }
}

export function Unsaved() {
  const [copy, setCopy] = useState(newestCopy);
  useEffect(() => {
    const warn = (event: Event) => isDirty() && event.preventDefault();
    addEventListener("beforeunload", warn);
    const tainted = holdsPastedSecret(state().outline) ? state().flow.revision : undefined;
    const stop = useEditor.subscribe((now, before) => {
      const verdictChanged = holdsPastedSecret(now.outline) !== holdsPastedSecret(before.outline);
      if (now.file !== before.file || now.saved !== before.saved || verdictChanged) keepCopy(tainted);
    });
    return () => {
      removeEventListener("beforeunload", warn);
      stop();
    };
  }, []);
  if (!copy) return null;
  const forget = () => {
    localStorage.removeItem(copy.key);
    setCopy(newestCopy());
  };
  const restore = async () => {
    const { file, revision, text } = copy;
    await setAside();
    change(file, "", { revision, text });
    forget();
  };
  const { revision, saved_by } = state().flow;
  return (
    <div className="banner">
      <span className="grow">
        {gettext("This browser has unsaved changes from %(time)s.", { time: when(copy.at) })}
        {copy.revision !== revision &&
          ` ${gettext("%(user)s has saved the draft since, and saving will merge both or ask.", { user: saved_by })}`}
      </span>
      <Button primary onClick={() => attempt(restore)}>
        {gettext("Restore")}
      </Button>
      <Button onClick={forget}>{gettext("Discard")}</Button>
    </div>
  );
}
