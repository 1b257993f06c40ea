// Says how the link to the daemon stands.

import { byId, setText } from "./dom.js";

const main = document.querySelector("main");

function show(state, message = "") {
  setText("link-state", state);
  byId("link-state").className = `badge ${state}`;
  setText("link-problem", message);
  byId("link-problem").hidden = !message;
  main.classList.toggle("stale", state !== "connected");
}

export function showConnecting() {
  show("connecting");
  byId("restart").hidden = true;
}

export function showConnected() {
  show("connected");
  main.hidden = false;
}

export function showSignedOut() {
  show("signed out");
  main.hidden = true;
}

export function showProblem({ status, message }) {
  if (status < 500) show("refused", `The daemon refuses: ${message}.`);
  else if (status) show("unavailable", `The daemon is unavailable: ${message}.`);
  else show("unreachable", "The daemon is unreachable. Trying again every second.");
}

export function showRestart() {
  const time = new Date().toLocaleTimeString();
  setText("restart-time", time);
  byId("restart").hidden = false;
}

byId("restart-dismiss").onclick = () => {
  byId("restart").hidden = true;
};
