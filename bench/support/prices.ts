import { type Cycle, SERVING, sum } from '../../test/aws/cycle.js';

/** List prices in dollars for us-east-1, in the first tier, with no free tier. */
const PRICE = {
  transition: 0.025 / 1e3,
  apiRequest: 1 / 1e6,
  invocation: 0.2 / 1e6,
  armGigabyteSecond: 0.0000133334,
  writeUnit: 0.625 / 1e6,
  readUnit: 0.125 / 1e6,
  publish: 0.5 / 1e6,
  mail: 2 / 1e5,
  objectRequest: 5 / 1e6,
  queueRequest: 0.4 / 1e6,
  trace: 5 / 1e6,
  logGigabyte: 0.5,
};

/** What AWS logs by itself, which moto does not: an allowance, not a measurement. */
const PLATFORM_LOG_BYTES = { invocation: 400, apiRequest: 300 };

/** What a cycle used, line by line, and the dollars for 1,000 such cycles. */
function linesOf({ counts, timed }: Cycle) {
  const invocations = sum(Object.values(counts.invocations));
  const gigabyteSeconds = (isApi: boolean) =>
    sum(
      timed.invocations.map(({ id, megabytes, seconds }) => (SERVING.includes(id) === isApi ? megabytes * seconds : 0)),
    ) / 1024;
  const platformBytes =
    (invocations + timed.repeatedRequests) * PLATFORM_LOG_BYTES.invocation +
    (counts.apiRequests + timed.repeatedRequests) * PLATFORM_LOG_BYTES.apiRequest;
  const lines: [name: string, amount: number, price: number][] = [
    ['State transitions', counts.transitions, PRICE.transition],
    ['Mails', counts.mails, PRICE.mail],
    ['SNS publishes', counts.publishes, PRICE.publish],
    ['Write units', counts.writeUnits, PRICE.writeUnit],
    ['Read units', counts.readUnits, PRICE.readUnit],
    ['Invocations', invocations, PRICE.invocation],
    ['API requests', counts.apiRequests, PRICE.apiRequest],
    ['S3 requests', counts.objectRequests, PRICE.objectRequest],
    ['SQS requests', counts.queueRequests, PRICE.queueRequest],
    ['Traces', counts.traces, PRICE.trace],
    ['Log KB', (timed.logBytes + platformBytes) / 1024, PRICE.logGigabyte / 1024 ** 2],
    ['Read units, polling (timed)', timed.pollUnits, PRICE.readUnit],
    ['API requests, polling (timed)', timed.repeatedRequests, PRICE.apiRequest + PRICE.invocation],
    ['GB-seconds, API waiting (timed)', gigabyteSeconds(true), PRICE.armGigabyteSecond],
    ['GB-seconds, other functions (timed)', gigabyteSeconds(false), PRICE.armGigabyteSecond],
  ];
  return lines.map(([name, amount, price]) => ({ name, amount, dollars: amount * price * 1000 }));
}

export function priced(cycle: Cycle) {
  const lines = linesOf(cycle);
  return { cycle, lines, total: sum(lines.map(({ dollars }) => dollars)) };
}
