import type { Local } from 'countersign-cdk/local';
import { expect } from 'vitest';

type Fetch = (url: string, init?: RequestInit) => Promise<Response>;

/** A browser with no script: it keeps cookies, and follows no redirect. */
export function visitor(fetch: Fetch, cookies = new Map<string, string>()) {
  async function send(url: string, init: RequestInit & { headers?: Record<string, string> } = {}) {
    const cookie = [...cookies].map(([name, value]) => `${name}=${value}`).join('; ');
    const response = await fetch(url, {
      ...init,
      redirect: 'manual',
      headers: { ...(cookie && { cookie }), ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      if (value) cookies.set(name!, value);
      else cookies.delete(name!);
    }
    const { status, headers } = response;
    return { status, headers, location: headers.get('location'), text: await response.text() };
  }
  return {
    cookies,
    send,
    get: (url: string, headers?: Record<string, string>) => send(url, { headers }),
    /** Posts a form exactly as given: a signed-in person's must include `csrf`. */
    post: (
      url: string,
      form: ConstructorParameters<typeof URLSearchParams>[0] = {},
      headers?: Record<string, string>,
    ) => send(url, { method: 'POST', body: new URLSearchParams(form), headers }),
  };
}

export type Visitor = ReturnType<typeof visitor>;

/** The token that the inbox's pages put in their forms, read from the session's cookie. */
export function csrfOf({ cookies }: Visitor): string {
  const [, session] = [...cookies].find(([name]) => name.includes('session'))!;
  return JSON.parse(Buffer.from(session.split('.')[0]!, 'base64url').toString())[1].csrf;
}

/** Signs in by the mailed link. `latestLink` gives the link in that person's latest mail. */
export async function signInBy(fetch: Fetch, email: string, latestLink: () => Promise<string>) {
  const browser = visitor(fetch);
  await browser.post('/inbox/sign-in', { email });
  expect((await browser.post(await latestLink())).status, `${email} signs in`).toBe(303);
  return { ...browser, csrf: csrfOf(browser) };
}

/** Takes a shop too, and then goes on working after the shop restarts. */
export function signIn(site: Local | { readonly local: Local }, email: string) {
  const local = () => ('local' in site ? site.local : site);
  return signInBy(
    (url, init) => local().fetch(url, init),
    email,
    async () => (await local().outbox()).findLast((mail) => mail.to === email)!.link,
  );
}
