// Calls to the local API.

const RECONNECT_MS = 1000;

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** A template tag that encodes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(6)), (n) =>
    n.toString(16).padStart(2, "0"),
  ).join("");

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
      const message = "Satchel does not answer. Check that it is still running.";
      throw signal?.aborted ? error : new ApiError({ code: "unreachable", message });
    });
    if (!response.ok) throw new ApiError((await response.json()).error);
    return response;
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

  /** Hands on every event for as long as the page lives, with `lost` when the stream breaks. */
  async follow(hear) {
    for (;;) {
      try {
        for await (const event of events(await this.fetch("GET", "events"))) hear(event);
      } catch (error) {
        if (error.code === "wrong_token") location.reload();
      }
      hear({ type: "lost" });
      await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
    }
  }
}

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
