import { sentence } from "../format";

export const Status = ({ status }: { status: string }) => (
  <span className={`status ${status}`}>{sentence(status)}</span>
);
