import { Ellipsis } from "lucide-react";
import { useId, useRef } from "react";
import { gettext } from "../i18n";

/** An entry without an action is left out. */
export function Menu({ items }: { items: Record<string, (() => unknown) | false> }) {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const placeUnder = (button: HTMLElement) => {
    const { bottom, left, right } = button.getBoundingClientRect();
    // On a phone the toolbar wraps, and the button may be at the left edge.
    const sides = right < innerWidth / 2 ? `auto auto ${left}px` : `${innerWidth - right}px auto auto`;
    list.current?.style.setProperty("inset", `${bottom + 4}px ${sides}`);
  };
  return (
    <>
      <button
        type="button"
        className="control"
        aria-label={gettext("More")}
        title={gettext("More")}
        popoverTarget={id}
        onClick={(event) => placeUnder(event.currentTarget)}
      >
        <Ellipsis size={15} aria-hidden />
      </button>
      <div id={id} ref={list} popover="auto" className="menu nokey">
        {Object.entries(items).map(
          ([label, act]) =>
            act && (
              <button type="button" key={label} popoverTarget={id} popoverTargetAction="hide" onClick={act}>
                {label}
              </button>
            ),
        )}
      </div>
    </>
  );
}
