import type { LucideIcon } from "lucide-react";
import { type ComponentProps, type MouseEvent, useState } from "react";

interface Props extends Omit<ComponentProps<"button">, "onClick"> {
  icon?: LucideIcon;
  label?: string;
  primary?: boolean;
  /** Whether quick clicks each count, as on Undo. */
  repeats?: boolean;
  onClick?: () => unknown;
}

/** It takes no click while its promise is open. With a `label`, it shows only its icon. */
export function Button({ icon: Icon, label, primary, repeats, onClick, children, className = "", ...rest }: Props) {
  const [busy, setBusy] = useState(false);
  const click = ({ detail }: MouseEvent) => {
    // The second click of a double click, which may also land on a button that the first has brought up.
    if (detail > 1 && !repeats) return;
    const result = busy || onClick?.();
    if (result instanceof Promise) {
      setBusy(true);
      result.finally(() => setBusy(false));
    }
  };
  const kind = primary ? "primary" : label ? "plain" : "";
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-busy={busy}
      className={`control ${kind} ${className}`}
      onClick={click}
      {...rest}
    >
      {Icon && <Icon size={15} aria-hidden />}
      {children}
    </button>
  );
}
