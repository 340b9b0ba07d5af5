import { readFileSync } from 'node:fs';
import type { CustomerRuns, TokenIssuer } from '../core/agent/customers.js';
import type { Offers } from '../core/agent/inspect.js';
import type { Approvers, Member } from '../core/agent/people.js';
import type { SignInOptions } from '../core/agent/sign-in.js';
import type { GuardedTools } from '../core/approval/log-rows.js';
import { DefinitionError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { SlackAppOptions } from '../slack/options.js';
import type { Streaming } from '../workflow/services.js';

/*
 * What the construct tells each function. Lambda's environment holds 4 KB, so lists travel in a file beside the
 * bundle, in which `{ "$env": NAME }` stands for a value that is only known once the stack is deployed.
 */

export const SETTINGS_FILE = 'settings.json';

export interface StoreSettings {
  readonly table: string;
  readonly bucket: string;
}

export interface BaseSettings extends StoreSettings {
  /** The `service` of log lines and metrics. */
  readonly name: string;
  /** Set where the stack streams. */
  readonly hasDrafts?: boolean;
}

export interface LinkSettings {
  readonly apiUrl: string;
  /** The id of the secret that signs links. */
  readonly linkKey: string;
}

export interface LogSettings {
  readonly guardedTools: GuardedTools;
  readonly keepDays?: number;
}

/** Of each function that serves the routes under `/agent`. */
export interface RouteSettings extends BaseSettings, Pick<LinkSettings, 'apiUrl'> {
  readonly approvers: Approvers;
  readonly auditors?: readonly Member[];
  readonly stateMachine: string;
  readonly toolsFunction: string;
  readonly rootAgent?: string;
  readonly offers: Offers;
  /** Present where there are auditors. */
  readonly log?: LogSettings;
  /** ARNs, or subjects of JWTs. */
  readonly customerBackends?: readonly string[];
  readonly customerRuns?: CustomerRuns;
}

/** Whom a streaming URL serves. Lambda checks IAM's signatures, and the function itself checks tokens. */
export type StreamCallers =
  | { readonly kind: 'iam' }
  | {
      readonly kind: 'staff' | 'customers';
      readonly issuers: { readonly staff?: TokenIssuer; readonly customers?: TokenIssuer };
    };

export interface StreamSettings extends RouteSettings {
  readonly callers: StreamCallers;
  readonly bounds: Pick<Streaming, 'seconds' | 'pauseSeconds'>;
}

export interface ApiSettings extends RouteSettings, LinkSettings {
  readonly customers?: Pick<TokenIssuer, 'issuer'>;
  /** With the ids of its secrets. */
  readonly slackApp?: SlackAppOptions;
  /** For sign-in links. A person's topic is this followed by their `approverId`. */
  readonly mailTopicPrefix: string;
  /** `clientSecret` is the id of the secret that holds it. */
  readonly signIn?: SignInOptions;
}

export interface AgentSettings extends BaseSettings {
  /** Secrets' ids by the variable that each fills. */
  readonly secrets: Readonly<Record<string, string>>;
  /** The variables that only the other function with user code may read. */
  readonly withheld: readonly string[];
}

export interface ToolsSettings extends AgentSettings {
  readonly approvers: Approvers;
}

export interface ControlSettings extends BaseSettings, LinkSettings {
  readonly approvers: Approvers;
  /** A person's topic is this followed by their `approverId`. */
  readonly mailTopicPrefix: string;
  readonly eventsTopic: string;
  /** `secret` is the id of the secret that signs. */
  readonly webhooks: readonly { readonly url: string; readonly secret: string }[];
  /** The id of the secret that holds the URL. */
  readonly slack?: string;
  /** With the ids of its secrets. */
  readonly slackApp?: SlackAppOptions;
}

export interface RelaySettings extends BaseSettings {
  readonly stateMachine: string;
  readonly controlFunction: string;
  readonly retryQueue: string;
  /** Present where it is the only shared channel, so that the relay publishes to it without Control. */
  readonly eventsTopic?: string;
  readonly retentionSeconds?: number;
  readonly hasSlackApp?: boolean;
  /** Present where there are auditors. */
  readonly log?: LogSettings;
}

/** Reads the settings that lie beside the bundle `moduleUrl`. */
export function readSettings<Settings extends BaseSettings>(moduleUrl: string): Settings {
  return JSON.parse(readFileSync(new URL(SETTINGS_FILE, moduleUrl), 'utf8'), (_key, value: unknown) => {
    if (!isObject(value) || typeof value.$env !== 'string') return value;
    const found = process.env[value.$env];
    if (found !== undefined) return found;
    throw new DefinitionError(`${value.$env} is unset; expected the value that the stack gave it; deploy again`);
  });
}

/** What a variable holds where its real value is out of reach. Clients made at import need something to hold. */
export function standIn(variable: string): string {
  return /(^|_)(URL|URI|ENDPOINT)(_|$)/i.test(variable)
    ? `https://${variable.toLowerCase().replaceAll('_', '-')}.unavailable.invalid`
    : `unavailable-${variable}-here`;
}
