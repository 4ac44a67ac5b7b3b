// Calls to the server. A failure is an Error whose message can be shown as it is.

/** The token leaves the address at once, so that a link which is passed on does not hold it. */
const given = new URLSearchParams(location.search).get("token");
if (given) {
  keepToken(given);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** Unlike a cookie, this is not shown to other ports of the machine. */
export function keepToken(token) {
  localStorage.setItem("token", token);
}

const token = () => localStorage.getItem("token") ?? "";

function path(route, parameters) {
  const present = Object.entries(parameters).filter(([, value]) => value != null);
  return `${route.startsWith("/") ? "." : "page/"}${route}?${new URLSearchParams(present)}`;
}

/** For an image, which can send no header. */
export const url = (route, parameters) => path(route, { ...parameters, token: token() });

/** `body` is a form with files, or goes as JSON. The Error of a refusal has its `status`. */
export async function request(route, parameters, body, signal) {
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(path(route, parameters), {
    method: body ? "POST" : "GET",
    headers: {
      Authorization: `Bearer ${token()}`,
      ...(isJson && { "Content-Type": "application/json" }),
    },
    body: isJson ? JSON.stringify(body) : body,
    signal,
  }).catch(() => {
    throw new Error("The explorer's server does not answer. Is `latticedb serve` still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? FAILED), { status: response.status });
}

const FAILED = "The server failed. The terminal that runs it shows why.";

export const call = async (...all) => (await request(...all)).json();

/** Long work, which the `task` follows and can cancel. */
export async function job(route, parameters, body, { signal, report }) {
  const response = await request(route, parameters, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) throw new Error(FAILED);
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if ("error" in line) throw new Error(line.error);
      if ("result" in line) return line.result;
      if (line.stage) report(...line.stage);
    }
  }
}
