import type { Client } from '../../client/index.js';
import { sleep } from '../../client/transport.js';
import { messageOf } from '../../core/base/errors.js';
import { sha256 } from '../../core/base/hash.js';
import { checkNumbers, checkParsed, isObject } from '../../core/base/json.js';
import { didNotRun } from '../../mcp/results.js';
import { TASKS_EXTENSION } from '../../mcp/waiting.js';
import { printAside, printProblem } from '../output.js';
import { type Gatekeeper, serveGatedCall } from './gated-call.js';
import { linesOf, MESSAGE_BYTES, writeLine } from './lines.js';
import { type CallRequest, declaresTasks, fieldsOf, isModern, isRequest, lineOf, type Message } from './messages.js';
import { Receipts } from './receipts.js';
import { RequestCaller } from './request-caller.js';
import { screen } from './screen.js';
import { TaskCaller } from './task-caller.js';
import { type Exit, WrappedServer } from './wrapped-server.js';

export interface ProxyOptions {
  readonly command: readonly string[];
  readonly holdSeconds: number;
  readonly approvers?: string;
  readonly allowed: ReadonlySet<string>;
}

const PASSED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
/** After the server's exit, a process that it started may keep its output open. */
const LAST_OUTPUT_MS = 2_000;
const LAST_REPORTS_MS = 5_000;
/** How long a task can be read after its end. */
const TASK_KEEP_MS = 3_600_000;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Passes lines between a client on standard input and output and a server, and takes the gated calls out. */
class Relay {
  private readonly options: ProxyOptions;
  private readonly keeper: Gatekeeper;
  private readonly closing = new AbortController();
  private readonly serving = new Map<RequestCaller | TaskCaller, Promise<void>>();
  private readonly tasks = new Map<unknown, TaskCaller>();
  /** The ids of open `server/discover` requests from clients that take tasks. */
  private readonly discoveries = new Set<unknown>();
  private hasClientLeft = false;

  constructor(client: Client, server: WrappedServer, options: ProxyOptions) {
    const { command, approvers } = options;
    const join = `mcp-proxy:${sha256(JSON.stringify([command, process.cwd(), approvers]))}`;
    this.options = options;
    this.keeper = { client, server, approvers, join, receipts: new Receipts(client), closing: this.closing.signal };
  }

  async run(): Promise<Exit> {
    const { server, receipts } = this.keeper;
    const passSignal = (signal: NodeJS.Signals): void => {
      // A server may well outlive the other signals.
      if (signal === 'SIGTERM') this.clientLeft();
      server.process.kill(signal);
    };
    for (const signal of PASSED_SIGNALS) process.on(signal, passSignal);
    process.stdout.on('error', () => this.clientLeft());
    void this.readClient()
      .catch((error) => printProblem('error', messageOf(error)))
      .finally(() => {
        this.clientLeft();
        server.process.stdin.end();
      });
    const output = this.readServer().finally(() => this.serverLeft());

    const exit = await server.exited;
    this.closing.abort();
    await Promise.race([output, sleep(LAST_OUTPUT_MS)]);
    this.serverLeft();
    const reported = Promise.all(this.serving.values()).then(() => receipts.settle());
    await Promise.race([reported.catch(() => undefined), sleep(LAST_REPORTS_MS)]);
    for (const signal of PASSED_SIGNALS) process.off(signal, passSignal);
    return exit;
  }

  private clientLeft(): void {
    this.hasClientLeft = true;
    this.closing.abort();
  }

  private serverLeft(): void {
    this.closing.abort();
    this.keeper.server.giveUp();
  }

  /** False if the client is no longer there to read the line. */
  private readonly send = (line: string): boolean => {
    void writeLine(process.stdout, line);
    return !this.hasClientLeft;
  };

  private async readClient(): Promise<void> {
    for await (const line of linesOf(process.stdin, MESSAGE_BYTES)) {
      const screened = screen(line, this.options.allowed);
      if (screened?.kind === 'refuse') {
        printProblem('warning', `A message was not passed on. ${screened.reason}`);
        if (screened.answer) this.send(screened.answer);
      } else if (screened?.kind === 'gate') {
        this.gate(screened.call, screened.text);
      } else if (screened && !(screened.message && this.take(screened.message))) {
        await this.keeper.server.send(screened.text);
      }
    }
  }

  /** True if the client's message is about a gated call, and so is not for the server. */
  private take(message: Message): boolean {
    const { requestId, taskId } = fieldsOf(message.params);
    if (message.method === 'notifications/cancelled') {
      return [...this.serving.keys()].some((caller) => caller.cancel(requestId));
    }
    if (message.method === 'server/discover' && declaresTasks(message)) this.discoveries.add(message.id);
    const task = this.tasks.get(taskId);
    if (!task || !isRequest(message) || !message.method.startsWith('tasks/')) return false;
    task.handle(message);
    return true;
  }

  private gate(call: CallRequest, text: string): void {
    for (const caller of this.serving.keys()) if (caller instanceof RequestCaller && caller.continueWith(call)) return;
    const wantsTask = isModern(call) ? declaresTasks(call) : isObject(call.params.task);
    const caller = wantsTask
      ? new TaskCaller(call, this.send)
      : new RequestCaller(call, this.options.holdSeconds, this.send);
    if (caller instanceof TaskCaller) this.tasks.set(caller.taskId, caller);
    const serve = async (): Promise<void> => {
      checkParsed(call.params.arguments, 'The arguments');
      checkNumbers(text, 'The call');
      await serveGatedCall(this.keeper, caller);
    };
    const served = serve()
      .catch((error) => caller.answer({ result: didNotRun(call.params.name, messageOf(error)) }))
      .finally(() => {
        this.serving.delete(caller);
        if (caller instanceof TaskCaller) setTimeout(() => this.tasks.delete(caller.taskId), TASK_KEEP_MS);
      });
    this.serving.set(caller, served);
  }

  private async readServer(): Promise<void> {
    const { server } = this.keeper;
    for await (const line of linesOf(server.process.stdout)) {
      const text = line.toString();
      const message = parsed(text);
      if (server.take(fieldsOf(message), text)) continue;
      const isProtocol = 'jsonrpc' in fieldsOf([message].flat()[0]);
      if (isProtocol) await writeLine(process.stdout, this.withTasksOffered(fieldsOf(message)) ?? line);
      else if (text.trim() !== '') printAside(text);
    }
  }

  /** The proxy gives tasks for gated calls, so it has to declare them where the server does not. */
  private withTasksOffered(message: Message): string | undefined {
    const { id, method, result } = message;
    if (method !== undefined || !this.discoveries.delete(id) || !isObject(result)) return undefined;
    const capabilities = fieldsOf(result.capabilities);
    const extensions = { [TASKS_EXTENSION]: {}, ...fieldsOf(capabilities.extensions) };
    return lineOf({ ...message, result: { ...result, capabilities: { ...capabilities, extensions } } });
  }
}

/** Runs the server behind the proxy, and says how it ended. */
export async function proxy(client: Client, options: ProxyOptions): Promise<Exit> {
  return new Relay(client, await WrappedServer.start(options.command), options).run();
}
