import type { Where } from "./models.js";

const JSON_LINES = "application/x-ndjson";

export interface ClientOptions {
  /** By default ANCHORLINE_URL, else http://127.0.0.1:7777. */
  url?: string;
  /** By default ANCHORLINE_TOKEN. */
  token?: string;
  /** The repository of every call that names none. */
  repo?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (stage: string, done: number, total: number) => void;
}

export class AnchorlineError extends Error {
  override name = "AnchorlineError";

  constructor(
    /** Such as `not_found`, `ambiguous`, `unauthorized` or `unavailable`. */
    readonly code: string,
    message: string,
    readonly hint = "",
    /** Near names, or one spelling for each match of an ambiguous one. */
    readonly candidates: string[] = [],
  ) {
    super(message);
  }
}

/** Sends operations to a server, and turns its errors into exceptions. */
export class Connection {
  readonly url: string;
  readonly repo: string;
  readonly #token: string;

  constructor(options: ClientOptions = {}) {
    const environment = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env;
    this.url = (options.url || environment?.ANCHORLINE_URL || "http://127.0.0.1:7777").replace(/\/+$/, "");
    this.repo = options.repo ?? "";
    this.#token = (options.token ?? environment?.ANCHORLINE_TOKEN ?? "").trim();
  }

  /** Runs any operation by its name. */
  async call<Answer>(operation: string, request: object, options: CallOptions = {}): Promise<Answer> {
    for await (const answer of this.rows<Answer>(operation, request, options)) return answer;
    throw new AnchorlineError("unavailable", "The server stopped before it had answered.");
  }

  /** Like `call`, for an operation that answers with JSON Lines. */
  rows<Row>(operation: string, request: object, options: CallOptions = {}): AsyncIterable<Row> {
    return this.#post(encodeURIComponent(operation), "application/json", JSON.stringify(request), options);
  }

  /** Sends bytes, and gives the id by which a later operation can name them. */
  async upload(content: Blob | string, options: CallOptions = {}): Promise<string> {
    const answers = this.#post<{ upload: string }>("uploads", "application/octet-stream", content, options);
    for await (const answer of answers) return answer.upload;
    throw new AnchorlineError("unavailable", "The server stopped before it had answered.");
  }

  protected where<Request extends Where>(request: Request): Request {
    return request.repo || request.checkout ? request : { ...request, repo: this.repo };
  }

  async *#post<Row>(route: string, type: string, body: Blob | string, options: CallOptions): AsyncIterable<Row> {
    const headers = {
      accept: `${JSON_LINES}, application/json`,
      "content-type": type,
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    };
    try {
      const response = await fetch(`${this.url}/v1/${route}`, { method: "POST", headers, body, signal: options.signal });
      const streams = response.headers.get("content-type")?.startsWith(JSON_LINES);
      for await (const line of linesOf(response)) {
        const value = JSON.parse(line);
        const event = streams && line.startsWith('{"event":') ? value.event : "";
        if (event === "error" || !response.ok) {
          const { code, message, hint, candidates } = value.error;
          throw new AnchorlineError(code, message, hint, candidates);
        }
        if (event === "progress") options.onProgress?.(value.stage, value.done, value.total);
        else if (!event) yield value;
      }
      if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    } catch (error) {
      if (error instanceof AnchorlineError || options.signal?.aborted) throw error;
      const failure = new AnchorlineError("unavailable", `${this.url} cannot be reached, or is not Anchorline.`);
      throw Object.assign(failure, { cause: error });
    }
  }
}

async function* linesOf(response: Response): AsyncIterable<string> {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  try {
    for (let block = await reader.read(); !block.done; block = await reader.read()) {
      const lines = block.value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield* lines.filter(Boolean);
    }
    if (unfinished) yield unfinished;
  } finally {
    await reader.cancel().catch(() => {});
  }
}
