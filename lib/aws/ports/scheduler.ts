import {
  DescribeExecutionCommand,
  SendTaskSuccessCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import { sha256 } from '../../core/base/hash.js';
import type { NextStep, Scheduler } from '../../workflow/ports.js';
import { unless } from './errors.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

const CLOSED_TOKEN = ['TaskTimedOut', 'InvalidToken', 'TaskDoesNotExist'];

/** Ends waits. The control function has only this half: naming the machine that invokes it would be a cycle. */
export class TokenResumer implements Pick<Scheduler, 'resume'> {
  constructor(protected readonly client = new SFNClient(CLIENT_TIMEOUTS)) {}

  async resume(token: string): Promise<void> {
    await unless(CLOSED_TOKEN, this.client.send(new SendTaskSuccessCommand({ taskToken: token, output: '{}' })));
  }
}

/** One execution for each run, named by the hash of the run's id, which may be longer than a name. */
export class StepFunctionsScheduler extends TokenResumer implements Scheduler {
  constructor(
    private readonly stateMachineArn: string,
    client?: SFNClient,
  ) {
    super(client);
  }

  async start(payload: NextStep): Promise<void> {
    const { stateMachineArn } = this;
    const input = JSON.stringify(payload);
    const command = new StartExecutionCommand({ stateMachineArn, name: sha256(payload.runId), input });
    await unless(['ExecutionAlreadyExists'], this.client.send(command));
  }

  async status(runId: string): Promise<'running' | 'ended' | 'missing'> {
    const executionArn = `${this.stateMachineArn.replace(':stateMachine:', ':execution:')}:${sha256(runId)}`;
    const found = await unless(
      ['ExecutionDoesNotExist'],
      this.client.send(new DescribeExecutionCommand({ executionArn })),
    );
    if (!found) return 'missing';
    return found.status === 'RUNNING' ? 'running' : 'ended';
  }
}
