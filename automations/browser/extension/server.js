// Talking to the server.

const TIMEOUT_MS = 25_000;

export async function post(server, path, credential, body = {}) {
  const unanswered = (cause) => {
    throw new Error(`No automations site answers at ${server}.`, { cause });
  };
  const response = await fetch(`${server}/browser/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${credential}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    credentials: "omit",
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(unanswered);
  const answer = await response.json().catch(unanswered);
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
