import type { Review } from '../forms/form-state.js';

/* What the console's own routes tell the browser. Everything else comes from the public API. */

export interface ConsoleInfo {
  /** Missing when only gates are served. */
  readonly agent?: string;
  /** False when the agent has no model, and only its tools and gates are served. */
  readonly takesPrompts: boolean;
  readonly models: readonly string[];
  /** Each group's members. */
  readonly groups: Readonly<Record<string, readonly string[]>>;
}

export interface ConsoleReview {
  /** Missing when the edit changes nothing. */
  readonly review?: Omit<Review, 'typed'>;
}

export interface MailLink {
  readonly path: string;
  /** A `settled` link still shows its request, but its holder has nothing to decide. A `dead` one shows nothing. */
  readonly state: 'waiting' | 'settled' | 'sign-in' | 'dead';
}

export interface ConsoleMail {
  readonly to: string;
  readonly subject: string;
  readonly text: string;
  readonly link?: MailLink;
}
