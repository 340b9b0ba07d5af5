import { Validator } from '@cfworker/json-schema';
import * as z from 'zod';
import type { JsonObject } from '../core/json.js';
import type { Schema } from '../core/tool.js';

/** A schema that accepts what a JSON Schema accepts, and passes it on unchanged. */
export function schemaFromJson(schema: JsonObject): Schema<JsonObject> {
  const dialect = String(schema.$schema);
  const draft = dialect.includes('draft-04') ? '4' : /draft-0[67]/.test(dialect) ? '7' : '2020-12';
  return z.custom<JsonObject>().superRefine((args, check) => {
    try {
      // Made here, so that one tool's broken schema does not take its neighbours down with it.
      const { errors } = new Validator(structuredClone(schema), draft, false).validate(args);
      for (const { keyword, instanceLocation, error } of errors) {
        // These only announce the errors that follow them.
        if (['properties', 'items', '$ref', 'false'].includes(keyword) && errors.length > 1) continue;
        check.addIssue({ code: 'custom', path: instanceLocation.split('/').slice(1).map(decodeURI), message: error });
      }
      if (errors.length > 0 && check.issues.length === 0) check.addIssue(errors.map(({ error }) => error).join(' '));
    } catch (error) {
      check.addIssue(`the server's schema for this tool cannot be applied (${error})`);
    }
  });
}
