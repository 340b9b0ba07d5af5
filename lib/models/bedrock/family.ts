import { wantsResultsAlone } from '../history.js';

/** How a family of models departs from what Converse takes in general. */
export interface Family {
  /** Where it takes cache points. `prompts` is the instruction and the user's text, and never a tool's result. */
  readonly caches?: 'everything' | 'prompts';
  /** Used where the user sets no limit, because Bedrock's own is too low for a long call. */
  readonly maxOutputTokens?: number;
  /** The only call ids that it takes. */
  readonly callId?: RegExp;
  /** It refuses a message that has both results and text. */
  readonly wantsResultsAlone?: boolean;
  /** It writes its reasoning into the text, between `<thinking>` tags. */
  readonly thinksInText?: boolean;
}

/** The first match counts. */
const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^anthropic\.claude-(?:v\d|instant|3-(?:haiku|sonnet|opus|5-sonnet))/, {}],
  [/^anthropic\.claude-3/, { caches: 'everything' }],
  [/^anthropic\./, { caches: 'everything', maxOutputTokens: 16_384 }],
  [/^amazon\.nova/, { caches: 'prompts', thinksInText: true }],
  [/^mistral\./, { callId: /^[A-Za-z0-9]{9}$/ }],
];

export function familyOf(foundationModel: string | undefined): Family {
  // The model behind an ARN may be any, so it gets a history that all of them take.
  if (foundationModel === undefined) return { wantsResultsAlone: true };
  const family = FAMILIES.find(([pattern]) => pattern.test(foundationModel))?.[1];
  return { ...family, wantsResultsAlone: wantsResultsAlone(foundationModel) };
}
