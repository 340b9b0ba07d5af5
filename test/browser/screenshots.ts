// Makes the README's pictures from the refund example and a finance team's inbox: npm run screenshots
import { startLocal } from 'countersign-cdk/local';
import agent from '../../examples/refund/agent.js';
import scripted from '../../examples/refund/scripted.js';
import { buildUi } from '../../scripts/build-ui.mjs';
import { CFO, fillCompany, openCompany } from '../inbox/company.js';
import { DESKTOP, launch, PHONE } from './chromium.js';
import { signInWith } from './sign-in.js';

await buildUi();
const approvers = { finance: ['cfo@example.com'] };
const local = await startLocal({ agent: { ...agent, model: scripted }, approvers, port: 0 });
const company = await openCompany({ port: 0 });
const browser = await launch();
try {
  const earlier = await local.client.run('Order B42 never came. Please refund it.');
  await local.clientFor('cfo@example.com').decide(earlier, [{ approved: false, reason: 'It arrives tomorrow.' }]);
  const desktop = await browser.newPage({ viewport: DESKTOP });
  await desktop.goto(local.url);
  await desktop.getByLabel('Message to the agent').fill('The kettle arrived dented. Please refund order A17.');
  await desktop.getByRole('button', { name: 'Send' }).click();
  await desktop.getByRole('link', { name: 'Open the approval page' }).waitFor();
  await desktop.getByText('Mailed cfo@example.com').waitFor();
  await desktop.screenshot({ path: 'docs/images/console.png', fullPage: true });

  await local.clientFor('helpdesk').run('The espresso machine leaks. Please refund order B42.');
  const phone = await browser.newPage({ viewport: PHONE, deviceScaleFactor: 1.5 });
  await phone.goto((await local.outbox()).at(-1)!.link);
  await phone.screenshot({ path: 'docs/images/approval-page.png', fullPage: true });

  await fillCompany(company, 0);
  const inbox = await browser.newPage({ viewport: { ...DESKTOP, height: 902 }, timezoneId: 'America/New_York' });
  await signInWith(inbox, company.local, CFO);
  await inbox.screenshot({ path: 'docs/images/inbox.png' });
} finally {
  await browser.close();
  await Promise.all([local.close(), company.local.close()]);
}
