// Asks the server for commands, for as long as this browser is paired.

import { post } from "./server.js";
import { carryOut, closeAll, isBusy } from "./tab.js";

const PAUSE_MS = { busy: 200, idle: 2000, unreachable: 10_000 };

let timer;

async function exchange(pairing, answer) {
  try {
    return (await post(pairing.server, "poll", pairing.token, { answer })).command;
  } catch (error) {
    if (error.status === 413 && !answer.problem) {
      return exchange(pairing, { id: answer.id, problem: "denied", value: error.message });
    }
    if (error.status === 401) await forget(pairing);
    throw error;
  }
}

async function forget(revoked) {
  const { pairing } = await chrome.storage.local.get("pairing");
  if (pairing?.token === revoked.token) await chrome.storage.local.remove("pairing");
}

async function follow(pairing, command) {
  while (command) command = await exchange(pairing, await carryOut(command));
}

async function poll() {
  // Calling an extension API also keeps this worker from being put to sleep.
  const { pairing } = await chrome.storage.local.get("pairing");
  if (!pairing) return closeAll();
  let pause = PAUSE_MS.unreachable;
  try {
    const command = await exchange(pairing);
    follow(pairing, command).catch(console.warn); // not awaited: a slow page must not hold up other actions
    pause = command || isBusy() ? PAUSE_MS.busy : PAUSE_MS.idle;
  } catch (error) {
    console.warn(error);
  }
  clearTimeout(timer);
  timer = setTimeout(poll, pause);
}

// If it was put to sleep all the same, these wake it.
chrome.alarms.create("poll", { periodInMinutes: 0.5 });
chrome.alarms.onAlarm.addListener(poll);
chrome.runtime.onStartup.addListener(poll);
chrome.storage.onChanged.addListener(poll);
poll();
