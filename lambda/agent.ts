import type { ImportAgent } from '../lib/aws/handlers/agent-module.js';
import * as errors from '../lib/core/base/errors.js';

// Our side of a bundle loses its names to minifying, and the user's code may go by those of our error classes.
for (const [name, value] of Object.entries(errors)) Object.defineProperty(value, 'name', { value: name });

/* The construct's bundler defines the first, and points the second at the user's `entry`. */
declare const COUNTERSIGN_HAS_ENTRY: boolean;

// @ts-expect-error: the module exists only in a bundle.
export const importAgent: ImportAgent = COUNTERSIGN_HAS_ENTRY ? () => import('countersign-entry') : undefined;
