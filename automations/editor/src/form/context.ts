import { createContext } from "react";
import type { Json } from "../json";
import type { Schema, Variable } from "../types";

/** The text field into which the variable picker inserts. */
export interface Target {
  isCode: boolean;
  insert: (variable: Variable) => void;
}

export interface NewSecret {
  name: string;
  value: string;
  hosts: string[];
  signing: boolean;
}

export interface Form {
  root: Schema;
  readOnly?: boolean;
  choices?: (picker: string) => string[];
  variables?: Variable[];
  /** Left out if the user may not. */
  storeSecret?: (secret: NewSecret) => Promise<void>;
  /** Rejects what could be a token. */
  checkSecretName?: (name: string) => Promise<unknown>;
  /** Where the node sends its secrets, if that is known. */
  host?: string;
  onTarget?: (change: (before: Target | undefined) => Target | undefined) => void;
}

export const FormContext = createContext<Form>({ root: {} });

export interface ControlProps {
  schema: Schema;
  label: string;
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
  /** Whether `{{ }}` is plain text here. */
  literal: boolean;
  /** Whether emptying it gives "" and not the default. */
  required?: boolean;
}

// A row has no room for fields of its own, so an object there is shown as JSON.
export const InRow = createContext(false);
