import { createHash } from 'node:crypto';

/** Headers for a page that loads nothing but its own style, and whatever `allowed` adds. */
export function pageHeaders(style: string, ...allowed: string[]): Record<string, string> {
  const policy = [
    "default-src 'none'",
    `style-src 'sha256-${createHash('sha256').update(style).digest('base64')}'`,
    "form-action 'self'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
    ...allowed,
  ];
  return {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
    // With no-referrer, browsers would post the form with "Origin: null", which local mode refuses.
    'referrer-policy': 'same-origin',
    'x-frame-options': 'DENY',
    'x-robots-tag': 'noindex, nofollow',
  };
}
