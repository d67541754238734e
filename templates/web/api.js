// Calls to the server's API.
const { csrf } = document.querySelector("script[data-csrf]").dataset;
const root = location.pathname.startsWith("/teacher/preview/") ? "/teacher/api/preview" : "/api";

// The window gets the event "reachable" at each reply. With no connection, the status is 0.
export async function api(path, options = {}) {
  const headers = { "X-CSRF-Token": csrf, Prefer: "respond-async" };
  let reply;
  try {
    const response = await fetch(`${root}/${path}`, { ...options, headers });
    reply = { ...await response.json(), status: response.status };
  } catch {
    return { status: 0 };
  }
  dispatchEvent(new Event(reply.status === 401 ? "sessionended" : "reachable"));
  return reply;
}

export function post(path, body = {}, options = {}) {
  // Half of a character, as a cut can leave, is no valid JSON for the server.
  const wellFormed = (_key, value) => value?.toWellFormed?.() ?? value;
  return api(path, { method: "POST", body: JSON.stringify(body, wellFormed), ...options });
}

export function pause(milliseconds) {
  return new Promise(resolve => setTimeout(resolve, milliseconds));
}
