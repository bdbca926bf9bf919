// Download the packs that hold Python's files: by stage ahead of need, else on demand.

import { gunzipSync } from "fflate";
import type { Files } from "./python";

export interface Pack {
  name: string;
  stage: string;
  size: number;
  length: number;
  files: Record<string, number>;
}

export interface Download {
  loaded: number;
  total: number;
  failed: boolean;
}

const DOWNLOAD_ERROR =
  "A download was dropped. Check your connection and run the cell again.";
/** A pack is named for its content, so even an expired copy will do. */
const CACHE_MODE = "force-cache";
const PROGRESS_INTERVAL_MS = 250;

export class Packs implements Files {
  readonly sizes = new Map<string, number>();
  /** Python itself, which comes with the first stage. */
  interpreter!: WebAssembly.Module;
  private locations = new Map<string, { pack: Pack; start: number; end: number }>();
  private contents = new Map<Pack, Uint8Array>();
  private requests = new Map<Pack, Promise<ArrayBuffer>>();
  private received = new Map<Pack, number>();

  constructor(
    private packs: Pack[],
    private baseUrl: string,
    private report: (download: Download) => void,
  ) {
    for (const pack of packs) {
      let start = 0;
      for (const [path, size] of Object.entries(pack.files)) {
        this.sizes.set(path, size);
        this.locations.set(path, { pack, start, end: start + size });
        start += size;
      }
    }
  }

  /** Fetch these stages quietly. Whatever fails is asked for again when needed. */
  async prefetchStages(stages: string[]): Promise<void> {
    for (const stage of stages) {
      await Promise.allSettled(
        this.findMissingPacks([stage]).map((pack) => this.requestPack(pack)),
      );
    }
  }

  /** Fetch these stages while the reader waits, and report progress. */
  async loadStages(stages: string[]): Promise<void> {
    const packs = this.findMissingPacks(stages);
    if (!packs.length) return;
    const total = packs.reduce((sum, pack) => sum + pack.size, 0);
    const reportProgress = () => {
      const loaded = packs.reduce((sum, p) => sum + (this.received.get(p) ?? 0), 0);
      this.report({ loaded, total, failed: false });
    };
    const timer = setInterval(reportProgress, PROGRESS_INTERVAL_MS);
    try {
      await Promise.all(packs.map((pack) => this.loadPack(pack)));
      reportProgress();
    } catch {
      this.reportFailure();
    } finally {
      clearInterval(timer);
    }
  }

  readFile(path: string): Uint8Array<ArrayBuffer> {
    const location = this.locations.get(path);
    if (!location) throw new Error(`No pack holds ${path}`);
    const content =
      this.contents.get(location.pack) ?? this.fetchSynchronously(location.pack);
    return content.subarray(location.start, location.end) as Uint8Array<ArrayBuffer>;
  }

  private findMissingPacks(stages: string[]): Pack[] {
    return this.packs.filter((p) => stages.includes(p.stage) && !this.contents.has(p));
  }

  private async loadPack(pack: Pack): Promise<void> {
    const openPack = (cache: RequestCache) =>
      pack.name.endsWith(".wasm")
        ? this.compileInterpreter(pack, cache)
        : this.decompressPack(pack, cache);
    await openPack(CACHE_MODE).catch(() => openPack("reload"));
  }

  private async decompressPack(pack: Pack, cache: RequestCache): Promise<void> {
    try {
      const packed = new Response(await this.requestPack(pack, cache));
      const stream = packed.body?.pipeThrough(new DecompressionStream("gzip"));
      this.contents.set(pack, new Uint8Array(await new Response(stream).arrayBuffer()));
    } finally {
      this.requests.delete(pack);
    }
  }

  /** Only streaming reuses the last visit's code. It needs the host to name the type. */
  private async compileInterpreter(pack: Pack, cache: RequestCache): Promise<void> {
    const response = await this.fetchPack(pack, cache);
    const [streamed, content] = await Promise.all([
      WebAssembly.compileStreaming(response.clone()).catch(() => undefined),
      this.readResponse(pack, response),
    ]);
    this.interpreter = streamed ?? (await WebAssembly.compile(content));
    this.contents.set(pack, new Uint8Array());
  }

  private requestPack(
    pack: Pack,
    cache: RequestCache = CACHE_MODE,
  ): Promise<ArrayBuffer> {
    const request =
      this.requests.get(pack) ??
      this.fetchPack(pack, cache).then((response) => this.readResponse(pack, response));
    this.requests.set(pack, request);
    return request;
  }

  private fetchPack(pack: Pack, cache: RequestCache): Promise<Response> {
    return fetch(this.baseUrl + pack.name, { cache });
  }

  private async readResponse(pack: Pack, response: Response): Promise<ArrayBuffer> {
    if (!response.ok || !response.body) throw new Error(DOWNLOAD_ERROR);
    let received = 0;
    const counter = new TransformStream({
      transform: (chunk, next) => {
        received += chunk.length;
        this.received.set(pack, (pack.size * received) / pack.length);
        next.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(counter)).arrayBuffer();
  }

  /** Python is in the middle of opening a file, and cannot wait for a promise. */
  private fetchSynchronously(pack: Pack): Uint8Array {
    this.report({ loaded: 0, total: pack.size, failed: false });
    try {
      const request = new XMLHttpRequest();
      request.open("GET", this.baseUrl + pack.name, false);
      request.responseType = "arraybuffer";
      request.send();
      const content = gunzipSync(new Uint8Array(request.response));
      this.contents.set(pack, content);
      this.report({ loaded: pack.size, total: pack.size, failed: false });
      return content;
    } catch {
      this.reportFailure();
    }
  }

  private reportFailure(): never {
    this.report({ loaded: 0, total: 0, failed: true });
    throw new Error(DOWNLOAD_ERROR);
  }
}
