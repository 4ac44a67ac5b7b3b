// Calls to the server. A failure is an Error whose message can be shown as it is.

const token = new URLSearchParams(location.search).get("token");
export const url = (route, parameters) =>
  `${route === "lattices" ? "api" : "page"}/${route}?${new URLSearchParams({ ...parameters, token })}`;

/** `body` is a file, or goes as JSON. */
export async function call(route, parameters, body, signal) {
  const isFile = body instanceof Blob;
  const posting = body && {
    method: "POST",
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  };
  const response = await fetch(url(route, parameters), { ...posting, signal }).catch(() => {
    throw new Error("The explorer's server does not answer. Is `latticedb serve` still running?");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "The server failed. The terminal that runs it shows why.");
}
