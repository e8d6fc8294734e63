/** The REST API, reached through admin and so with the session. */

import { useEffect, useState } from "react";
import { gettext } from "./i18n";
import { compact, parse } from "./json";
import { page } from "./page";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: string,
    /** The one that the draft has moved on to. */
    readonly revision?: number,
    /** Where its changes clash with ours. */
    readonly nodes: string[] = [],
  ) {
    super(message);
  }
}

async function call<T>(method: string, path: string, body?: BodyInit): Promise<T> {
  const headers = { "Content-Type": "application/json", [page.csrfHeader]: csrfToken() };
  const response = await fetch(page.api + path, { method, headers, body, redirect: "manual" }).catch(() => {
    throw new ApiError(gettext("The server cannot be reached."), "unreachable");
  });
  if (response.type === "opaqueredirect") {
    throw new ApiError(gettext("You are signed out. Sign in again in another tab, and then go on here."), "signed-out");
  }
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new ApiError(gettext("The server answered with status %(status)s.", { status: response.status }), "server");
  }
  const answer = parse<T & { error: string; code: string; revision?: number; nodes?: string[] }>(await response.text());
  if (!response.ok) throw new ApiError(answer.error, answer.code, answer.revision, answer.nodes);
  return answer;
}

/** The cookie's where it can be read, as signing in again replaces the token. */
function csrfToken() {
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${page.csrfCookie}=`));
  return cookie?.split("=")[1] ?? page.csrf;
}

export const get = <T>(path: string) => call<T>("GET", path);
export const post = <T>(path: string, body: unknown = {}) => call<T>("POST", path, compact(body));
export const put = <T>(path: string, body: unknown) => call<T>("PUT", path, compact(body));
export const upload = <T>(path: string, body: Blob | string) => call<T>("POST", path, body);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The last answer stays until the next is there. A new `stamp` asks again. */
export function useGet<T>(path: string | null, stamp?: unknown): { data?: T; error?: string } {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: the stamp is only there to trigger this
  useEffect(() => {
    let wanted = true;
    if (path) {
      get<T>(path).then(
        (data) => wanted && setState({ data }),
        (error) => wanted && setState({ error: messageOf(error) }),
      );
    }
    return () => {
      wanted = false;
    };
  }, [path, stamp]);
  return state;
}
