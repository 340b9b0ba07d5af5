import type { JsonObject } from '../core/base/json.js';

/* Text for Slack, shared by the incoming webhook and the app. */

/** The most that Slack takes in one section. */
export const SECTION_CHARS = 3_000;

/** Escapes what Slack reads as a mention or a link, and cuts to `chars`. Slack's limits count the escaped text. */
export function escaped(text: string, chars = SECTION_CHARS): string {
  const whole = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  if (whole.length <= chars) return whole;
  return `${whole.slice(0, chars - 7).replace(/&\w{0,3}$|[\ud800-\udbff]$/, '')}… [cut]`;
}

/** Slack finds no formatting, mention or link in `plain_text`. `text` is already escaped. */
export function plain(text: string): JsonObject {
  return { type: 'plain_text', text, emoji: false };
}
