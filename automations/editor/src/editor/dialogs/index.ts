import { ConflictDialog } from "./ConflictDialog";
import { DraftsDialog } from "./DraftsDialog";
import { SettingsDialog, SourceDialog } from "./file";
import { IssuesDialog, KeysDialog } from "./lists";
import { PublishDialog } from "./PublishDialog";
import { TestDialog } from "./TestDialog";
import { VersionsDialog } from "./VersionsDialog";

export const DIALOGS = {
  conflict: ConflictDialog,
  drafts: DraftsDialog,
  issues: IssuesDialog,
  keys: KeysDialog,
  publish: PublishDialog,
  settings: SettingsDialog,
  source: SourceDialog,
  test: TestDialog,
  versions: VersionsDialog,
};
