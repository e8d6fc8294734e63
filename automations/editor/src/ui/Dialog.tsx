import { X } from "lucide-react";
import type { ReactNode } from "react";
import { gettext } from "../i18n";
import { Button } from "./Button";

interface Props {
  title: string;
  onClose: () => void;
  children: ReactNode;
  actions?: ReactNode;
  className?: string;
}

function open(dialog: HTMLDialogElement) {
  const before = document.activeElement as HTMLElement | null;
  dialog.showModal();
  dialog.querySelector<HTMLElement>("[data-focus]")?.focus();
  return () => {
    dialog.close();
    before?.focus();
  };
}

export function Dialog({ title, onClose, children, actions, className = "" }: Props) {
  return (
    <dialog
      ref={open}
      className={`nokey ${className}`}
      aria-label={title}
      onCancel={(event) => {
        event.preventDefault();
        onClose();
      }}
    >
      <header>
        <h2>{title}</h2>
        <Button icon={X} label={gettext("Close")} onClick={onClose} />
      </header>
      <div className="body">{children}</div>
      {actions && <footer>{actions}</footer>}
    </dialog>
  );
}
