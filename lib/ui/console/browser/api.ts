import { ApiError } from '../../../core/base/errors.js';

/** A request to the server as `user`. A refusal is thrown. */
export async function send(user: string, path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { ...init.headers, 'x-countersign-user': encodeURIComponent(user.toWellFormed()) };
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error('The server does not answer; check that countersign dev is still running');
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw new ApiError(response.status, error.code, error.message);
}

export async function get<T>(user: string, path: string): Promise<T> {
  return (await send(user, path)).json();
}

/** Does not wait for the run, whose progress the timeline shows. */
export function post(user: string, path: string, body?: unknown): Promise<Response> {
  const headers = { 'content-type': 'application/json' };
  return send(user, `${path}?wait=0`, { method: 'POST', headers, body: JSON.stringify(body) });
}

export function isMissing(error: unknown): boolean {
  return error instanceof ApiError && error.status === 404;
}
