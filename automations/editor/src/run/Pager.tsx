import { ChevronLeft, ChevronRight } from "lucide-react";
import { Button } from "../ui/Button";

interface Props {
  noun: string;
  index: number;
  count: number;
  onChange: (index: number) => void;
}

export function Pager({ noun, index, count, onChange }: Props) {
  if (count < 2) return null;
  const go = (to: number) => onChange(Math.min(Math.max(Math.trunc(to) || 0, 0), count - 1));
  return (
    <div className="pager">
      <Button icon={ChevronLeft} label={`Previous ${noun}`} disabled={index === 0} onClick={() => go(index - 1)} />
      <input
        type="number"
        aria-label={`Number of the ${noun}`}
        value={index + 1}
        onChange={({ target }) => go(target.valueAsNumber - 1)}
      />
      <span>of {count.toLocaleString()}</span>
      <Button icon={ChevronRight} label={`Next ${noun}`} disabled={index >= count - 1} onClick={() => go(index + 1)} />
    </div>
  );
}
