import { useGet } from "../../api";
import { gettext } from "../../i18n";
import { flowPath, useEditor } from "../store";

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "quiet" };

export function Diff({ path = "diff/" }: { path?: string }) {
  const { data, error } = useGet<{ diff: string }>(flowPath + path);
  if (!data?.diff)
    return (
      <p className="quiet">
        {error ?? (data ? gettext("There is no difference, apart from where nodes are drawn.") : gettext("Loading…"))}
      </p>
    );
  return <Lines diff={data.diff} />;
}

/** A test or a version runs with its user's rights, so they are shown what a merge has added to their own work. */
export function OthersChanges() {
  return useEditor((state) => state.mergedIn)?.map(({ saved_by, diff }) => (
    <section key={diff} className="merged-in">
      <p className="problem warning">
        {gettext("This includes changes that %(users)s saved while you were editing:", { users: saved_by.join(", ") })}
      </p>
      <Lines diff={diff} />
    </section>
  ));
}

function Lines({ diff }: { diff: string }) {
  return (
    <pre className="diff">
      {diff
        .split("\n")
        .slice(2)
        .map((line, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: lines have no other identity
          <div key={index} className={KINDS[line.charAt(0)]}>
            {line.startsWith("@") ? line.replace(/^@@.*?@@/, "⋯") : line}
          </div>
        ))}
    </pre>
  );
}
