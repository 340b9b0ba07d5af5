import { SIGN_IN_LINK_MINUTES } from '../core/agent/sign-in.js';
import type { MailText } from './mail.js';

/** Anyone can cause this mail, so it holds nothing that they typed. */
export function signInMail(link: string): MailText {
  const paragraphs = [
    'To sign in to your Countersign inbox, open this link in the browser where you asked for it:',
    link,
    `It works once, for ${SIGN_IN_LINK_MINUTES} minutes. Opened later or in another browser, it offers to mail you a new one.`,
    'If you did not ask to sign in, ignore this mail. Never pass the link on: whoever asked needs it to act as you.',
  ];
  return { subject: 'Sign in to Countersign', text: `${paragraphs.join('\n\n')}\n` };
}
