import { STYLE } from '../components/style.js';

export const SIGN_IN_STYLE = `${STYLE}
.sign-in { max-width: 28rem; margin: 0 auto; padding: clamp(1.5rem, 13vh, 8rem) 1rem 2rem; }
.sign-in .brand { justify-content: center; font-size: 1.1rem; }
.sign-in .card { margin: 1.5rem 0 1rem; padding: 1.5rem 1.25rem; }
.sign-in h1 { margin: 0 0 .5rem; }
.sign-in .lead { margin: 0; color: var(--soft); }
.sign-in .lead b { color: var(--ink); }
.sign-in .callout { margin: 1rem 0; }
.sign-in label { margin-top: 1.25rem; }
.sign-in input { min-height: 3rem; }
.sign-in input[aria-invalid] { border-color: var(--bad); }
.sign-in .mistake { margin: .35rem 0 0; color: var(--bad); font-size: .9rem; }
.sign-in button, .sign-in .go { display: block; width: 100%; margin-top: 1.25rem; }
.sign-in input ~ button { margin-top: 1rem; }
.sign-in .go { padding: .75rem 1rem; border-radius: 10px; background: var(--accent); color: var(--on-accent);
  font-weight: 600; text-align: center; text-decoration: none; }
.sign-in .go:hover { filter: brightness(.95); }
.sign-in .account { margin: .75rem 0 0; font-size: .9rem; }
.sign-in .account dt, .sign-in .account dd { display: block; margin: 0; }
.sign-in .account dd { margin-bottom: .5rem; }
.sign-in details { margin-top: 1.25rem; padding-top: .5rem; border-top: 1px solid var(--line); font-size: .9rem; }
.sign-in summary { margin-bottom: -.5rem; padding: .5rem 0; font-weight: 600; cursor: pointer; }
.sign-in ul { margin: .5rem 0 0; padding-left: 1.1rem; color: var(--soft); }
.sign-in li + li { margin-top: .4rem; }
.sign-in footer { margin: 0; font-size: .9rem; text-align: center; }
.sign-in footer a { display: inline-block; padding: .5rem; }
@media (min-width: 40rem) { .sign-in .card { padding: 2rem; } }
`;
