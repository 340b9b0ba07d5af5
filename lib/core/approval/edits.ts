import { memberOf, reachableSchemas } from '../agent/json-schema.js';
import { sha256 } from '../base/hash.js';
import { canonicalJson, type Json, type JsonObject, sameJson } from '../base/json.js';
import type { AskedCall } from '../journal/events.js';

/* The rules for an approver's edit: which keys it may have, and when it counts as its editor's vote. */

function membersOf(value: Json): [key: string, member: Json][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}

/** Whether each value inside `value` stands at the same path in one of `sources`. */
function comesFrom(value: Json, sources: readonly (Json | undefined)[]): boolean {
  const members = membersOf(value);
  if (members.length === 0) return sources.some((source) => source !== undefined && sameJson(source, value));
  return members.every(([key, member]) =>
    comesFrom(
      member,
      sources.map((source) => memberOf(source, key)),
    ),
  );
}

/** Stands for what a review of an edit showed: the arguments that would run, and their facts. */
export function reviewDigest({ args, facts }: AskedCall): string {
  return sha256(canonicalJson([args, facts]));
}

/**
 * Whether the editor knows everything about the call that their edit made. A schema's transforms and defaults can
 * turn what they `sent` into values that they never saw, other arguments can have other facts, and an edit can
 * make the call a repeat of an earlier one.
 */
export function isKnownToEditor(edited: AskedCall, sent: JsonObject, shown: AskedCall): boolean {
  const hasNewWarning = edited.warning !== undefined && edited.warning !== shown.warning;
  return (
    comesFrom(edited.args, [sent, shown.args]) &&
    // A union, a `catch` or a transform can also drop a change, so that the call runs as if it had not been made.
    comesFrom(sent, [edited.args, shown.args, shown.input]) &&
    sameJson(edited.facts, shown.facts) &&
    !hasNewWarning
  );
}

export interface UnknownKey {
  readonly path: string;
  /** The keys that the schema names at that place. */
  readonly expected: readonly string[];
}

/**
 * The first key of an edit that the tool's JSON Schema does not name. A schema would drop it silently, so a misspelt
 * `dryRun` would run with its default. A value copied unchanged from the call as it was `shown` is no mistake.
 */
export function findUnknownKey(sent: JsonObject, root: JsonObject, shown: AskedCall): UnknownKey | undefined {
  function search(value: Json, schemas: Json[], before: (Json | undefined)[], path: string[]): UnknownKey | undefined {
    const branches = schemas.flatMap((schema) => [...reachableSchemas(schema, root)]);
    const takesAnyKey =
      Array.isArray(value) ||
      branches.some((branch) => branch.additionalProperties || branch.patternProperties) ||
      !branches.some((branch) => branch.properties);
    for (const [key, member] of membersOf(value)) {
      const earlier = before.map((source) => memberOf(source, key));
      const named = branches.flatMap(
        (branch) =>
          memberOf(Array.isArray(value) ? (branch.prefixItems ?? branch.items) : branch.properties, key) ?? [],
      );
      if (named.length === 0 && !takesAnyKey && !comesFrom(member, earlier)) {
        const expected = branches.flatMap((branch) => Object.keys(branch.properties ?? {}));
        return { path: [...path, key].join('.'), expected: [...new Set(expected)] };
      }
      const others = branches.flatMap(
        (branch) => (Array.isArray(value) ? branch.items : branch.additionalProperties) ?? [],
      );
      const found = search(member, named.length > 0 ? named : others, earlier, [...path, key]);
      if (found) return found;
    }
    return undefined;
  }
  return search(sent, [root], [shown.args, shown.input], []);
}
