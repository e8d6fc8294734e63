import { ChevronLeft, ChevronRight } from "lucide-react";
import { gettext } from "../i18n";
import { Button } from "../ui/Button";

const LABELS = {
  steps: { previous: gettext("Previous step"), number: gettext("Number of the step"), next: gettext("Next step") },
  pages: { previous: gettext("Previous page"), number: gettext("Number of the page"), next: gettext("Next page") },
};

interface Props {
  of: keyof typeof LABELS;
  index: number;
  count: number;
  onChange: (index: number) => void;
}

export function Pager({ of, index, count, onChange }: Props) {
  if (count < 2) return null;
  const go = (to: number) => onChange(Math.min(Math.max(Math.trunc(to) || 0, 0), count - 1));
  return (
    <div className="pager">
      <Button
        icon={ChevronLeft}
        repeats
        label={LABELS[of].previous}
        disabled={index === 0}
        onClick={() => go(index - 1)}
      />
      <input
        type="number"
        aria-label={LABELS[of].number}
        value={index + 1}
        onChange={({ target }) => go(target.valueAsNumber - 1)}
      />
      <span>{gettext("of %(count)s", { count: count.toLocaleString() })}</span>
      <Button
        icon={ChevronRight}
        repeats
        label={LABELS[of].next}
        disabled={index >= count - 1}
        onClick={() => go(index + 1)}
      />
    </div>
  );
}
