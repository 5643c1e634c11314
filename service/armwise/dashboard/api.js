// Calls the service, with the admin key if there is one. The key lasts as long as the browser's tab.

const KEY = "armwise-admin-key";

export const adminKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A refusal by the service, with its own explanation. The status is 0 if nothing answered. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function call(method, path, body) {
  const key = adminKey.get();
  const response = await fetch(path, {
    method,
    headers: key ? { authorization: `Bearer ${key}` } : {},
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  }).catch(() => {
    throw new Problem(0, "The service does not answer.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({})); // A proxy's error page is not JSON.
  throw new Problem(response.status, problem.detail ?? `The service answered ${response.status}.`);
}

export const pathOf = (name, part = "") => `experiments/${encodeURIComponent(name)}${part}`;
