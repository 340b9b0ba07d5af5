import type { ApproverDirectory } from '../../core/agent/people.js';
import { SESSION_HOURS } from '../../core/agent/sign-in.js';
import type { SignInServices } from '../../workflow/services.js';
import { randomSecret, readToken, signToken } from './tokens.js';

export const SESSION_MS = SESSION_HOURS * 3_600_000;

/** What a sign-in proved: a verified address, the provider's `sub`, or both. */
export interface Identity {
  readonly email?: string;
  readonly subject?: string;
}

interface SessionClaims extends Identity {
  readonly id: string;
  readonly csrf: string;
}

export interface Session {
  readonly id: string;
  readonly person: string;
  /** What a request that changes something must repeat. Another site cannot read it. */
  readonly csrf: string;
}

/** The approver or auditor with this identity, by the groups as they are now. */
export function memberOf(directory: ApproverDirectory, { subject = '', email }: Identity): string | undefined {
  const person = directory.personOf({ id: subject, email });
  return directory.groupsOf(person).length > 0 || directory.isAuditor(person) ? person : undefined;
}

/** Kept with a session, so that changing how people sign in ends the sessions that began the old way. */
function methodName({ signIn: { method } }: SignInServices): string {
  return method.kind === 'oidc' ? `${method.issuer} ${method.clientId}` : method.kind;
}

/** Returns the cookie's value. A session needs both that signature and its record, which signing out removes. */
export async function startSession(services: SignInServices, identity: Identity): Promise<string> {
  const claims: SessionClaims = { ...identity, id: randomSecret(), csrf: randomSecret() };
  await services.signIn.store.claim(`session/${claims.id}`, methodName(services), SESSION_MS);
  return signToken(services, 'session', claims, SESSION_MS);
}

export async function findSession(services: SignInServices, cookie: string | undefined): Promise<Session | undefined> {
  const claims = await readToken<SessionClaims>(services, 'session', cookie);
  const person = claims && memberOf(services.directory, claims);
  if (!claims || !person) return undefined;
  const startedBy = await services.signIn.store.get(`session/${claims.id}`);
  return startedBy === methodName(services) ? { id: claims.id, person, csrf: claims.csrf } : undefined;
}

export async function endSession(services: SignInServices, cookie: string | undefined): Promise<void> {
  const claims = await readToken<SessionClaims>(services, 'session', cookie);
  if (claims) await services.signIn.store.remove(`session/${claims.id}`);
}
