import { afterEach, beforeAll, expect, test } from 'vitest';
import { type SlackStub, startSlack } from '../support/slack-stub.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import type { Blueprint } from './harness/synth.js';
import { inboxChecks } from './inbox-checks.js';
import { pageChecks } from './page-checks.js';
import { PEOPLE_PROPS } from './people-stack.js';
import { oidcChecks, SIGN_IN_SECRETS, signInChecks } from './sign-in-checks.js';
import { SLACK_SECRETS, slackAppIn, slackChecks } from './slack-checks.js';

/* Everything that people reach without an authorizer, on one stack, since each stack takes long to start. */

const blueprint: Blueprint = (stack) => ({ ...PEOPLE_PROPS, slackApp: slackAppIn(stack, slack) });

let cloud: Cloud;
let slack: SlackStub;

beforeAll(async () => {
  slack = await startSlack();
  cloud = await startCloud(blueprint, { ...SIGN_IN_SECRETS, ...SLACK_SECRETS });
  return () => cloud.close().finally(slack.close);
});

afterEach(() => cloud.settle());

signInChecks(() => cloud);
inboxChecks(() => cloud);
slackChecks(
  () => cloud,
  () => slack,
);
pageChecks(() => cloud);

test('the roles allow every call that was made', () => {
  expect(cloud.refusedCalls()).toEqual([]);
});

oidcChecks(() => cloud, blueprint);
