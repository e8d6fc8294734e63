/** Making a double click, or a request that is sent twice, act once. */

/** For a request's `request_key`. Not `randomUUID`, which a page served over plain HTTP lacks. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

let ofVisit = newKey();
// The Back button shows the page as it was left, and a click there is a new wish.
addEventListener("pageshow", (event) => {
  if (event.persisted) ofVisit = newKey();
});

/** For a request whose answer leads to another page. */
export const keyOfVisit = () => ofVisit;

/** A call that comes while another is under way gets that one's promise. */
export function oneAtATime<Given extends unknown[], T>(act: (...given: Given) => Promise<T>) {
  let open: Promise<T> | undefined;
  return (...given: Given) => {
    open ??= act(...given).finally(() => {
      open = undefined;
    });
    return open;
  };
}
