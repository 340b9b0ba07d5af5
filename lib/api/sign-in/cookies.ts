import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import type { Links } from '../../workflow/ports.js';

/**
 * A cookie that scripts cannot read. It is `Lax` because people arrive from their mail or their provider, and a
 * `Strict` cookie would not come with them.
 */
export class Cookie {
  private readonly links: Links;
  private readonly purpose: string;

  constructor(links: Links, purpose: 'session' | 'browser' | 'oidc') {
    this.links = links;
    this.purpose = purpose;
  }

  /** `__Host-` keeps sibling domains from planting it. On plain HTTP, the port keeps two local servers apart. */
  private get place(): { name: string; path: string; secure: boolean } {
    const { protocol, port } = new URL(this.links.baseUrl());
    return protocol === 'https:'
      ? { name: `__Host-countersign-${this.purpose}`, path: '/', secure: true }
      : { name: `countersign-${this.purpose}-${port || 80}`, path: '/inbox', secure: false };
  }

  read(c: Context): string | undefined {
    return getCookie(c, this.place.name) || undefined;
  }

  write(c: Context, value: string, lifeMs: number): void {
    const { name, ...scope } = this.place;
    setCookie(c, name, value, { ...scope, httpOnly: true, sameSite: 'Lax', maxAge: lifeMs / 1000 });
  }

  clear(c: Context): void {
    this.write(c, '', 0);
  }
}
