import { sentence } from "../format";
import { gettext } from "../i18n";
import { own } from "../json";

const NAMES = {
  pending: gettext("Pending"),
  running: gettext("Running"),
  waiting: gettext("Waiting"),
  succeeded: gettext("Succeeded"),
  succeeded_with_errors: gettext("Succeeded with errors"),
  failed: gettext("Failed"),
  cancelled: gettext("Cancelled"),
  skipped: gettext("Skipped"),
};

export const statusName = (status: string) => own(NAMES, status) ?? sentence(status);

export const Status = ({ status }: { status: string }) => (
  <span className={`status ${status}`}>{statusName(status)}</span>
);
