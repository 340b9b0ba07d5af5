import type { Client } from '../../client/index.js';
import { ApiError } from '../../core/base/errors.js';

const RECEIPT_MS = 10_000;

/** Tells the stack which results a client has been given. Until it knows, the same call again gets the old result. */
export class Receipts {
  private readonly client: Pick<Client, 'confirmReceipt'>;
  /** For each run, the attempt that is under way or has failed. */
  private readonly owed = new Map<string, Promise<void>>();

  constructor(client: Pick<Client, 'confirmReceipt'>) {
    this.client = client;
  }

  /** `isDue` is for a result that is still being made. Later calls wait for it too. */
  send(runId: string, isDue = Promise.resolve(true)): void {
    const attempt = isDue.then((due) => (due ? this.post(runId) : void this.owed.delete(runId)));
    this.owed.set(runId, attempt);
    attempt.catch(() => undefined);
  }

  /** To be awaited before any call is started. Throws if a receipt still cannot be delivered. */
  async settle(): Promise<void> {
    await Promise.all([...this.owed].map(([runId, attempt]) => attempt.catch(() => this.post(runId))));
  }

  private async post(runId: string): Promise<void> {
    try {
      await this.client.confirmReceipt(runId, { signal: AbortSignal.timeout(RECEIPT_MS) });
    } catch (error) {
      // The run is gone, or the stack never got its result. Neither is cured by trying again.
      if (!(error instanceof ApiError && [400, 404, 409].includes(error.status))) throw error;
    }
    this.owed.delete(runId);
  }
}
