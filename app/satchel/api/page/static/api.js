// Calls to the local API.

const RECONNECT_MS = 1000;

export const UNREACHABLE = "Satchel does not answer. Check that it is still running.";

export const pause = () => new Promise((resume) => setTimeout(resume, RECONNECT_MS));

export class ApiError extends Error {
  constructor({ code, message, reason }) {
    super(message);
    this.code = code;
    this.reason = reason; // why a file was refused
  }
}

/** A template tag that encodes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(6)), (n) =>
    n.toString(16).padStart(2, "0"),
  ).join("");

/** Tells of each change that was asked for and made. Rendering and drafts change nothing. */
export const successes = new EventTarget();
const isChange = (method, route) => method !== "GET" && !/(render|draft|warm)(\?|$)/.test(route);

export class Api {
  constructor(base) {
    this.base = base;
  }

  async fetch(method, route, { body, headers = {}, signal } = {}) {
    const isJson = body !== undefined && !(body instanceof Blob);
    const request = new Request(this.base + route, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: {
        Authorization: `Bearer ${sessionStorage.token ?? ""}`,
        ...(isJson && { "Content-Type": "application/json" }),
        ...headers,
      },
    });
    const response = await fetch(request).catch((error) => {
      throw signal?.aborted ? error : new ApiError({ code: "unreachable", message: UNREACHABLE });
    });
    if (response.ok && isChange(method, route)) successes.dispatchEvent(new Event("change"));
    if (response.ok) return response;
    const failure = await response.json().catch(() => null);
    const message = `Satchel failed with status ${response.status}. Its terminal shows the cause.`;
    throw new ApiError(failure?.error ?? { code: "failed", message });
  }

  async call(method, route, body) {
    const response = await this.fetch(method, route, { body });
    return response.status === 204 ? null : response.json();
  }

  get(route) {
    return this.call("GET", route);
  }

  /** Null where there is no such thing. */
  find(route) {
    return this.get(route).catch((error) =>
      error.code === "not_found" ? null : Promise.reject(error),
    );
  }

  /**
   * Hands on every event, with `lost` and its `cause` when the stream breaks. A hidden tab hangs
   * up, since a browser has six connections to share among all tabs.
   */
  async follow(hear) {
    for (;;) {
      while (document.hidden) await visibilityChange();
      const watching = new AbortController();
      const { signal } = watching;
      visibilityChange(signal).then(() => watching.abort());
      let cause;
      try {
        for await (const event of events(await this.fetch("GET", "events", { signal })))
          hear(event);
      } catch (error) {
        cause = error.code;
      }
      if (signal.aborted) continue;
      watching.abort();
      hear({ type: "lost", cause });
      await pause();
    }
  }
}

const visibilityChange = (signal) =>
  new Promise((resume) =>
    document.addEventListener("visibilitychange", resume, { once: true, signal }),
  );

/** EventSource can send neither a token nor a body. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

export const api = new Api("./");
