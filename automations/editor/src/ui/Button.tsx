import type { LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";

interface Props extends Omit<ComponentProps<"button">, "onClick"> {
  icon?: LucideIcon;
  label?: string;
  primary?: boolean;
  onClick?: () => unknown;
}

/** It takes no second click while its promise is open. With a `label`, it shows only its icon. */
export function Button({ icon: Icon, label, primary, onClick, children, className = "", ...rest }: Props) {
  const [busy, setBusy] = useState(false);
  const click = () => {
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
