/** The HTTP client. */

export const buildUrl = (path, parameters = {}) => `/api/${path}?${new URLSearchParams(parameters)}`;

/** GET a JSON resource, or POST `body` to it. Throws an Error whose message can be shown to the user. */
export async function requestJson(path, parameters, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(buildUrl(path, parameters), options).catch(() => {
    throw new Error("The server does not respond. Run `uw-debris review` again.");
  });
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return content;
}
