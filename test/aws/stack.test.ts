import { beforeAll, describe } from 'vitest';
import { scenarios } from '../scenarios/index.js';
import { faultScenarios } from './faults.js';
import { frozenScenarios } from './format-1.js';
import { operatingScenarios } from './operating.js';
import { serviceRules } from './rules.js';
import { type AwsStage, startAwsStage } from './stage.js';

const stage = {} as AwsStage;

beforeAll(async () => {
  Object.assign(stage, await startAwsStage());
  return async () => {
    await stage.cloud.close();
    await stage.outside.close();
  };
});

scenarios(stage);
describe('operating', () => operatingScenarios(stage));
describe('faults', () => faultScenarios(stage));
describe('format 1', () => frozenScenarios(stage));
// Last, since these read what every test above made the stack do.
describe("AWS's rules", () => serviceRules(stage));
