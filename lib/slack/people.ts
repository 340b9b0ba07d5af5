import * as z from 'zod/mini';
import { lowerCaseAddress } from '../core/agent/people.js';
import { ForbiddenError } from '../core/base/errors.js';
import type { SlackApp } from './app.js';

const FLAG = z.nullish(z.boolean());

const USER = z.object({
  team_id: z.nullish(z.string()),
  /** In an Enterprise organisation, one user belongs to several workspaces. */
  enterprise_user: z.nullish(z.object({ teams: z.nullish(z.array(z.string())) })),
  deleted: FLAG,
  is_bot: FLAG,
  is_stranger: FLAG,
  is_email_confirmed: FLAG,
  profile: z.nullish(z.object({ email: z.nullish(z.string()) })),
});

export interface Clicker {
  readonly user: string;
  /** The workspace that Slack's signed request names as the app's. */
  readonly team?: string;
}

/** The token's own workspace. The click's stands in where Slack does not say, so that a vote needs only one answer. */
async function workspaceOf(app: SlackApp, { team }: Clicker, signal?: AbortSignal): Promise<string | undefined> {
  return (await app.team(signal).catch((error) => (team ? undefined : Promise.reject(error)))) ?? team;
}

/** The verified address of a Slack user, in lower case. Slack is asked each time, so deactivating someone works at once. */
export async function addressOf(app: SlackApp, clicker: Clicker, signal?: AbortSignal): Promise<string> {
  const [team, answer] = await Promise.all([
    workspaceOf(app, clicker, signal),
    app.call('users.info', { user: clicker.user }, signal),
  ]);
  const user = USER.parse(answer.user);
  if (user.deleted) throw new ForbiddenError('Your Slack account is deactivated');
  if (user.is_bot) throw new ForbiddenError('A bot cannot decide a call');
  // Another workspace's administrators can give their users any address.
  if (user.is_stranger || !team || !(user.team_id === team || user.enterprise_user?.teams?.includes(team))) {
    throw new ForbiddenError('Your Slack account belongs to another workspace; decide in the inbox');
  }
  if (!user.profile?.email) {
    throw new ForbiddenError('Slack did not give your email address; the app needs the scope users:read.email');
  }
  if (!user.is_email_confirmed) {
    throw new ForbiddenError('Slack has not confirmed your email address; confirm it, or decide in the inbox');
  }
  return lowerCaseAddress(user.profile.email);
}
