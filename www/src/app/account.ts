// The Worker that serves the app, if one does, and the user's token for it. The token is sent nowhere else.

import type { ReactiveControllerHost } from "lit";
import { call, failure } from "../api/edge.ts";
import { KerfError } from "../api/error.ts";
import { recall, remember } from "./stored.ts";

/** How often a Worker with no repositories is asked again, while the page is in sight. */
const EMPTY_POLL_MILLIS = 5000;

export class Account {
  /** Undefined until it is known. A static host has none. */
  hasWorker?: boolean;
  /** Undefined unless the user is signed in. */
  repositories?: string[];
  error?: KerfError;
  token = recall("token");
  readonly #host: ReactiveControllerHost;
  readonly #onFirst: () => void;

  /** `onFirst` is called when a Worker that had no repositories gets one. */
  constructor(host: ReactiveControllerHost, onFirst: () => void) {
    this.#host = host;
    this.#onFirst = onFirst;
    addEventListener("focus", () => void this.relist());
    setInterval(() => this.repositories?.length === 0 && !document.hidden && void this.relist(), EMPTY_POLL_MILLIS);
  }

  /** Where shippers and the CLI reach the Worker. */
  get origin(): string {
    return new URL(".", location.href).href.slice(0, -1);
  }

  async signIn(token: string, stays: boolean): Promise<void> {
    this.token = token;
    await this.refresh();
    if (this.repositories) remember("token", token, stays);
  }

  /** Forgets the user's queries too. */
  signOut(): void {
    remember("token");
    remember("history");
    this.token = this.repositories = this.error = undefined;
    this.#host.requestUpdate();
  }

  async refresh(): Promise<void> {
    const isHealthy = async (): Promise<boolean> => ((await (await fetch("health")).json()) as { status?: string }).status === "ok";
    this.hasWorker ||= await isHealthy().catch(() => false);
    try {
      [this.repositories, this.error] = [this.hasWorker && this.token ? await this.#list(this.token) : undefined, undefined];
    } catch (thrown) {
      [this.repositories, this.error] = [undefined, KerfError.from(thrown)];
    }
    this.#host.requestUpdate();
  }

  /** Nobody has asked for this, so a failure leaves the list as it was. */
  async relist(): Promise<void> {
    const { token, repositories: earlier } = this;
    const listed = token && earlier && (await this.#list(token).catch(() => undefined));
    if (!listed || this.repositories !== earlier) return;
    this.repositories = listed;
    this.#host.requestUpdate();
    if (earlier.length === 0 && listed.length > 0) this.#onFirst();
  }

  async #list(token: string): Promise<string[]> {
    const response = await call(new URL(`${this.origin}/api/v1/repositories`), token);
    if (!response.ok) throw await failure(response);
    return ((await response.json()) as { items: { name: string }[] }).items.map(({ name }) => name);
  }
}
