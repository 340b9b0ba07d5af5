import { cutMiddle } from '../output.js';
import { decodeByteEscapes, decodeReadVariables, hideCoverageFromCommands } from './encoding.js';
import { createFileSystem } from './file-system.js';
import { addInterpreters } from './interpreters.js';
import { splitXargsOptions } from './xargs.js';

/** The functions that the sandbox's main function is handed. Each must stand alone: see program.ts. */
export const PARTS = {
  createFileSystem,
  addInterpreters,
  decodeReadVariables,
  hideCoverageFromCommands,
  decodeByteEscapes,
  splitXargsOptions,
  cutMiddle,
};

export type Parts = typeof PARTS;
