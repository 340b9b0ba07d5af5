import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { LaterWork } from '../../api/later.js';
import type { ControlInput, ToolsInput } from '../steps.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

/** One of the stack's functions. */
export class RemoteFunction<Input extends ToolsInput | ControlInput | LaterWork> {
  constructor(
    private readonly name: string,
    // No limit on silence, which is how a function at work looks.
    private readonly client = new LambdaClient({
      requestHandler: { connectionTimeout: CLIENT_TIMEOUTS.requestHandler.connectionTimeout },
    }),
  ) {}

  async ask<Output>(input: Input): Promise<Output> {
    const { FunctionError, Payload } = await this.client.send(
      new InvokeCommand({ FunctionName: this.name, Payload: JSON.stringify(input) }),
    );
    const text = Payload?.transformToString() ?? '';
    if (FunctionError) throw new Error(`Function ${this.name} failed at ${input.step}: ${text}`);
    return JSON.parse(text);
  }

  /** Returns once Lambda has queued the input. What follows a failure is set on the function. */
  async tell(input: Input): Promise<void> {
    await this.client.send(
      new InvokeCommand({ FunctionName: this.name, InvocationType: 'Event', Payload: JSON.stringify(input) }),
    );
  }
}
