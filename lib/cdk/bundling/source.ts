import type { BundlingProps } from '../props.js';

/** The user's side of a bundle. */
export interface AgentSource extends BundlingProps {
  /** Absolute. `undefined` where only gates are served. */
  readonly entry: string | undefined;
  /** Set when no function will be bundled, as for a stack that the command does not concern. */
  readonly inspectOnly?: boolean;
}
