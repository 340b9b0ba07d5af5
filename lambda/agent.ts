import type { ImportAgent } from '../lib/aws/handlers/agent-module.js';

/* The construct's bundler defines the first, and points the second at the user's `entry`. */
declare const COUNTERSIGN_HAS_ENTRY: boolean;

// @ts-expect-error: the module exists only in a bundle.
export const importAgent: ImportAgent = COUNTERSIGN_HAS_ENTRY ? () => import('countersign-entry') : undefined;
