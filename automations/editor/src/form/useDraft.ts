import { useState } from "react";
import { compact, type Json } from "../json";

/** What is being typed, for controls where that says more than the value. It gives way when the value changes from outside. */
export function useDraft<T>(value: Json | undefined, toDraft: () => T, onChange: (value: Json | undefined) => void) {
  const [held, hold] = useState<{ draft: T; of: string }>();
  const draft = held?.of === compact(value) ? held.draft : toDraft();
  const change = (next: T, nextValue: Json | undefined) => {
    hold({ draft: next, of: compact(nextValue) });
    if (nextValue !== value) onChange(nextValue);
  };
  return [draft, change] as const;
}
