import { X } from "lucide-react";
import { create } from "zustand";
import { messageOf } from "../api";
import { gettext } from "../i18n";
import { Button } from "./Button";

const useNotice = create<{ notice?: { text: string; isError: boolean } }>(() => ({}));
let timer = 0;

/** An error stays until it is dismissed or replaced. */
export function notify(text: string, isError = false) {
  clearTimeout(timer);
  useNotice.setState({ notice: { text, isError } });
  if (!isError) timer = window.setTimeout(dismiss, 3000);
}

const dismiss = () => useNotice.setState({ notice: undefined });

export async function attempt(act: () => Promise<unknown>): Promise<void> {
  await act().catch((error) => notify(messageOf(error), true));
}

/** A popover, which alone can lie above an open dialog. */
export function Notices() {
  const { notice } = useNotice();
  if (!notice) return null;
  return (
    <div
      className={`notice ${notice.isError ? "bad" : ""}`}
      role="alert"
      popover="manual"
      ref={(it) => it?.showPopover()}
    >
      {notice.text}
      {notice.isError && <Button icon={X} label={gettext("Dismiss")} onClick={dismiss} />}
    </div>
  );
}
