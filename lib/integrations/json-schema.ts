import { dereference, type Schema as JsonSchema, type OutputUnit, validate } from '@cfworker/json-schema';
import * as z from 'zod';
import type { Schema } from '../core/agent/tool.js';
import type { JsonObject } from '../core/base/json.js';
import { standardSchema } from './schema-dialects.js';

/** Every part of a schema, by its address. */
type Parts = Record<string, JsonSchema | boolean>;

/** The address of a draft itself. A tool refers to one when an argument of its own is a JSON Schema. */
const META_SCHEMA = /^https?:\/\/json-schema\.org\/[^#]*schema#?$/;

/** A schema that accepts what a JSON Schema accepts, and passes it on unchanged. */
export function schemaFromJson(schema: JsonObject): Schema<JsonObject> {
  return z.custom<JsonObject>().superRefine((args, check) => {
    try {
      // Prepared here, so that one tool's broken schema does not take its neighbours down with it.
      const errors = errorsOf(args, schema);
      for (const { keyword, instanceLocation, error } of errors) {
        // These only announce the errors that follow them.
        if (['properties', 'items', '$ref', 'false'].includes(keyword) && errors.length > 1) continue;
        check.addIssue({ code: 'custom', path: pathOf(instanceLocation), message: error });
      }
      if (errors.length > 0 && check.issues.length === 0) check.addIssue(errors.map(({ error }) => error).join(' '));
    } catch (error) {
      const [firstLine] = String(error).split('\n');
      check.addIssue(`the server's schema for this tool cannot be applied (${firstLine})`);
    }
  });
}

function errorsOf(args: JsonObject, schema: JsonObject): OutputUnit[] {
  const root = standardSchema(schema);
  const parts = dereference(root);
  for (const part of new Set(Object.values(parts))) {
    if (typeof part === 'boolean') continue;
    if (typeof part.$dynamicRef === 'string') {
      part.allOf = [...(part.allOf ?? []), { $ref: dynamicTarget(part, root, parts) }];
    }
    const target = part.__absolute_ref__;
    if (target && META_SCHEMA.test(target)) parts[target] ??= { type: ['object', 'boolean'] };
  }
  // Up to draft 7, the keywords beside a `$ref` do not count.
  const draft = /draft-0[3-7]/.test(String(schema.$schema)) ? '7' : '2020-12';
  return validate(args, root, draft, parts, false).errors;
}

/** The validator ignores `$dynamicRef`. It leads to the root's anchor of that name, or else where a `$ref` would. */
function dynamicTarget(part: JsonSchema, root: JsonSchema, parts: Parts): string {
  const nearest = new URL(part.$dynamicRef, part.__absolute_uri__);
  const outermost = new URL(nearest.hash, root.__absolute_uri__);
  const isDynamic = ({ href }: URL): boolean => Boolean((parts[href] as JsonSchema | undefined)?.$dynamicAnchor);
  return (isDynamic(nearest) && isDynamic(outermost) ? outermost : nearest).href;
}

function pathOf(pointer: string): string[] {
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
}
