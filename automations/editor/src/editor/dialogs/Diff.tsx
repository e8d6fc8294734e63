import { useGet } from "../../api";
import { gettext } from "../../i18n";
import { flowPath } from "../store";

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "quiet" };

export function Diff({ path = "diff/" }: { path?: string }) {
  const { data, error } = useGet<{ diff: string }>(flowPath + path);
  if (!data?.diff)
    return (
      <p className="quiet">
        {error ?? (data ? gettext("There is no difference, apart from where nodes are drawn.") : gettext("Loading…"))}
      </p>
    );
  return (
    <pre className="diff">
      {data.diff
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
