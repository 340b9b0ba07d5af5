import type { LocalOptions } from 'countersign-cdk/local';
import { onTestFinished } from 'vitest';
import { signIn } from '../support/sign-in.js';
import { openCompany } from './company.js';

export async function company(options: LocalOptions = {}) {
  const opened = await openCompany(options);
  onTestFinished(() => opened.local.close());
  return { ...opened, as: async (email: string) => reader(await signIn(opened.local, email)) };
}

export const keyOf = (run: any, index = 0) => `${run.tools[index].id}.${run.request_id}`;

const plain = (markup: string) =>
  markup
    .replace(/<(style|script)[^>]*>.*?<\/\1>/gs, '')
    .replace(/<\/?(th|td|dt|dd|p|h\d)\b[^>]*>/g, ' ')
    .replace(/<[^>]*>/g, '')
    .replace(/\s+/g, ' ');

/** Reads the inbox's pages as someone who is signed in, with no script. */
export function reader(browser: Awaited<ReturnType<typeof signIn>>) {
  const parsed = ({ text: markup, ...reply }: Awaited<ReturnType<typeof browser.get>>) => {
    const all = (pattern: RegExp) => [...markup.matchAll(pattern)].map(([, found]) => found!);
    return {
      ...reply,
      markup,
      text: plain(markup),
      calls: all(/data-call="([^"]+)"/g),
      rows: all(/<tr><th scope="row">(.*?)<\/tr>/gs).map((row) => plain(row).trim()),
      receipts: all(/data-receipt=[^>]*>(.*?)<\/p>/g).map(plain),
      version: all(/data-version="([^"]+)"/g)[0],
      link: (label: string) =>
        all(new RegExp(`<a[^>]* href="([^"]*)"[^>]*>(?:<bdi>)?${label}`, 'g'))[0]?.replaceAll('&amp;', '&'),
    };
  };
  const get = async (path = '/inbox', headers?: Record<string, string>) => parsed(await browser.get(path, headers));
  /** Sends a form, and follows its redirect. */
  async function post(path: string, fields: string[][]) {
    const reply = await browser.post(path, [['csrf', browser.csrf], ...fields]);
    return reply.status === 303 ? { ...(await get(reply.location!)), status: 303 } : parsed(reply);
  }
  return {
    get,
    post,
    decide: (decision: string, keys: string[], reason = '') =>
      post('/inbox/decide', [['decision', decision], ['reason', reason], ...keys.map((key) => ['call', key])]),
    async unknownIds() {
      return [...(await get('/inbox/unknown')).markup.matchAll(/name="id" value="([^"]+)"/g)].map(([, id]) => id!);
    },
    resolve: (id: string, tookEffect: boolean, note: string) =>
      post('/inbox/unknown', Object.entries({ id, took_effect: String(tookEffect), note })),
  };
}
