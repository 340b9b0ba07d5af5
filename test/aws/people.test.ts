import { afterEach, beforeAll, expect, test } from 'vitest';
import { type Cloud, startCloud } from './harness/cloud.js';
import type { Blueprint } from './harness/synth.js';
import { PEOPLE_PROPS } from './people-stack.js';
import { oidcChecks, SIGN_IN_SECRETS, signInChecks } from './sign-in-checks.js';

/* Everything that people reach without an authorizer, on one stack, since each stack takes long to start. */

const blueprint: Blueprint = () => PEOPLE_PROPS;

let cloud: Cloud;

beforeAll(async () => {
  cloud = await startCloud(blueprint, SIGN_IN_SECRETS);
  return cloud.close;
});

afterEach(() => cloud.settle());

signInChecks(() => cloud);

test('the roles allow every call that was made', () => {
  expect(cloud.refusedCalls()).toEqual([]);
});

oidcChecks(() => cloud, blueprint);
