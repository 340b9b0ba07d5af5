import type { CallRef } from '../../core/approval/inbox-views.js';

/* The inbox's addresses. The browser's script uses them too. */

export const PATHS = {
  waiting: '/inbox',
  decide: '/inbox/decide',
  receipts: '/inbox/receipts',
  history: '/inbox/history',
  unknown: '/inbox/unknown',
  log: '/inbox/log',
  csv: '/inbox/log.csv',
  charts: '/inbox/charts',
} as const;

/** The calls that one form may decide. Their names must fit the address that follows, in API Gateway's 10 KB. */
export const MOST_AT_ONCE = 40;

export type Query = Readonly<Record<string, string | number | undefined>>;

/** A path with those of the parameters that are set. */
export function withQuery(path: string, query: Query): string {
  const set = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return set.length > 0 ? `${path}?${new URLSearchParams(set)}` : path;
}

export function requestPath(requestId: string): string {
  return `/inbox/requests/${requestId}`;
}

export function loggedCallPath(id: string): string {
  return `${PATHS.log}/${id}`;
}

/** How forms and addresses name a call. */
export function keyOf({ callId, requestId }: CallRef): string {
  return `${callId}.${requestId}`;
}

/** In a form that decides several calls, the field with the reason that was typed on one call's card. */
export function reasonFieldOf(key: string): string {
  return `${key}/reason`;
}

export function refOf(key: string): CallRef | undefined {
  const [, callId, requestId] = /^(call_\d{1,12}_\d{1,3})\.(req_[\w.-]{1,150})$/.exec(key) ?? [];
  return callId && requestId ? { callId, requestId } : undefined;
}
