import { expect, test } from 'vitest';
import { standIn } from '../client/stand-in.js';
import { project } from './harness.js';

const TOPIC = 'arn:aws:sns:eu-west-1:111111111111:Shop-mail-1';
const LINK = `https://sns.example.com/confirmation.html?TopicArn=${TOPIC}&Token=2336412f&Endpoint=cfo@example.com`;

/** Runs the command against an SNS that knows one token. */
async function confirm(link, { authenticated = true } = {}) {
  const entry = (key, value) => `<entry><key>${key}</key><value>${value}</value></entry>`;
  const results = {
    ConfirmSubscription: `<SubscriptionArn>${TOPIC}:1234</SubscriptionArn>`,
    GetSubscriptionAttributes: `<Attributes>${entry('Endpoint', 'cfo@example.com')}${entry('ConfirmationWasAuthenticated', authenticated)}</Attributes>`,
  };
  const fieldsOf = ({ body }) => Object.fromEntries(new URLSearchParams(String(body)));
  const sns = await standIn((request) => {
    const { Action, Token } = fieldsOf(request);
    if (Token && Token !== '2336412f') {
      const error = '<Error><Code>InvalidParameter</Code><Message>Invalid token</Message></Error>';
      return { status: 400, body: `<ErrorResponse>${error}</ErrorResponse>` };
    }
    return { body: `<${Action}Response><${Action}Result>${results[Action]}</${Action}Result></${Action}Response>` };
  });
  const ended = await project().run(['confirm', link], { env: { AWS_ENDPOINT_URL: sns.url } });
  return { ...ended, sent: sns.seen.map((request) => ({ ...fieldsOf(request), ...request.headers })) };
}

test.each([
  ['as AWS sent it', LINK],
  ['as a mail filter wrapped it', `https://filter.example.com/?url=${encodeURIComponent(LINK)}&data=1`],
])("a link %s is confirmed in a signed request to the topic's region, with unsubscribing locked", async (_, link) => {
  const { code, stdout, sent } = await confirm(link);
  expect(sent[0]).toMatchObject({
    Action: 'ConfirmSubscription',
    TopicArn: TOPIC,
    Token: '2336412f',
    AuthenticateOnUnsubscribe: 'true',
    authorization: expect.stringContaining('/eu-west-1/sns/'),
  });
  expect([code, stdout]).toEqual([0, expect.stringContaining('cfo@example.com is subscribed, and')]);
});

test('a subscription that SNS does not call authenticated is not reported as safe', async () => {
  const { code, stdout } = await confirm(LINK, { authenticated: false });
  expect([code, stdout]).toEqual([1, expect.stringMatching(/still works.*\n {2}aws sns unsubscribe .*:1234/)]);
});

test('an old link says how to get a new one', async () => {
  const { code, stderr } = await confirm(LINK.replace('2336412f', 'old'));
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Invalid token.*two days/)]);
});

test('a link that the shell cut at its first & sends nothing', async () => {
  expect(await confirm(LINK.split('&')[0])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/quotes/),
    sent: [],
  });
});
