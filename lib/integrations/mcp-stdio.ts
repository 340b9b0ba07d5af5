import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { isObject } from '../core/base/json.js';
import { CONNECTION_CLOSED } from './mcp-error-codes.js';
import { ServerProcess } from './mcp-process.js';
import type { McpCommand } from './mcp-server.js';
import { neutralMessage } from './mcp-transport.js';

/** For one message. A server that writes without end would otherwise use up this process's memory. */
const MOST_MEBIBYTES = 64;

/**
 * A server on stdio, with one message a line. The SDK's own transport drops a result that has one odd part, ends only
 * the process that it started, and does not say how that ended.
 */
export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  private process?: ServerProcess;
  private whyClosed?: string;
  private readonly unanswered = new Set<unknown>();
  private partialLine = '';

  constructor(private readonly server: McpCommand) {}

  async start(): Promise<void> {
    const started = new ServerProcess(this.server);
    this.process = started;
    started.child.stdout
      .setEncoding('utf8')
      .on('data', (text: string) => this.read(text))
      .on('end', () => void started.stop());
    void started.ended.then((how) => this.failRequests(how));
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.whyClosed !== undefined) throw new Error(this.whyClosed);
    if ('method' in message && 'id' in message) this.unanswered.add(message.id);
    this.process?.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Resolves once the process is gone. */
  async close(): Promise<void> {
    await this.process?.stop();
  }

  private read(text: string): void {
    if (this.whyClosed !== undefined) return;
    const lines = text.split('\n');
    lines[0] = this.partialLine + lines[0];
    this.partialLine = lines.pop() as string;
    for (const line of lines) this.receive(line);
    if (this.partialLine.length <= MOST_MEBIBYTES * 2 ** 20) return;
    this.failRequests(`it wrote a message of more than ${MOST_MEBIBYTES} MiB`);
    void this.close();
  }

  private receive(line: string): void {
    let parsed: unknown;
    try {
      parsed = JSON.parse(line);
    } catch {
      // Many servers log to their output, though the protocol forbids it.
      return;
    }
    for (const message of [parsed].flat()) {
      if (!isObject(message) || !('id' in message)) continue;
      if (!('method' in message)) this.unanswered.delete(message.id);
      this.onmessage?.(neutralMessage(message) as JSONRPCMessage);
    }
  }

  /** The SDK would say only that the connection closed. */
  private failRequests(why: string): void {
    if (this.whyClosed !== undefined) return;
    this.whyClosed = why;
    const error = { code: CONNECTION_CLOSED, message: why };
    for (const id of this.unanswered) this.onmessage?.({ jsonrpc: '2.0', id, error } as JSONRPCMessage);
    this.onclose?.();
  }
}
