// Calls to the local API.

import { inPageWords } from "./wording.js";

const RECONNECT_MS = 1000;

export const UNREACHABLE = "Satchel does not answer. Check that it is still running.";

const UNSENT =
  "The file was not sent. Check that its stick is still in, and that Satchel is running.";

export const pause = () => new Promise((resume) => setTimeout(resume, RECONNECT_MS));

export class ApiError extends Error {
  constructor({ code, message, reason }) {
    super(inPageWords(message));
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

const authorization = () => ({ Authorization: `Bearer ${sessionStorage.token ?? ""}` });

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
        ...authorization(),
        ...(isJson && { "Content-Type": "application/json" }),
        ...headers,
      },
    });
    const response = await fetch(request).catch((error) => {
      throw signal?.aborted ? error : new ApiError({ code: "unreachable", message: UNREACHABLE });
    });
    return this.#checked(response, method, route);
  }

  /** Posts a file, and resolves to the result. Only this older API tells how much has gone. */
  async upload(route, file, { headers, progress }) {
    const request = new XMLHttpRequest();
    request.open("POST", this.base + route);
    for (const header of Object.entries({ ...authorization(), ...headers }))
      request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => progress(loaded, total);
    await new Promise((resume) => {
      request.onloadend = resume;
      request.send(file);
    });
    const { response, status } = request;
    if (!status) throw new ApiError({ code: "unreachable", message: UNSENT });
    return (await this.#checked(new Response(response, { status }), "POST", route)).json();
  }

  async #checked(response, method, route) {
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
