import * as z from 'zod';
import * as replies from './replies.js';
import type { Route } from './route.js';

type Schemas = Record<string, unknown>;

const BYTES = { '*/*': { schema: { type: 'string', contentMediaType: 'application/octet-stream' } } };

const ERRORS = {
  400: 'Bad input.',
  403: 'The caller may see this, but not do that.',
  404: "Unknown, or someone else's.",
  409: 'The session is busy, or another decision stands.',
  410: 'The request expired or was cancelled.',
  413: 'Past a limit.',
};

/** Converts a schema, moving the named ones that it uses into `components`. */
function convert(schema: z.ZodType, io: 'input' | 'output', components: Schemas): z.core.JSONSchema.BaseSchema {
  const text = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io, unrepresentable: 'any' }));
  const { $defs, properties } = JSON.parse(text.replaceAll('#/$defs/', '#/components/schemas/'));
  Object.assign(components, $defs);
  return properties.schema;
}

function json(schema: unknown): object {
  return { 'application/json': { schema } };
}

function parametersOf(route: Route, components: Schemas): object[] {
  const query = route.query ? (convert(route.query, 'input', components).properties ?? {}) : {};
  return [
    ...[...route.path.matchAll(/\{(\w+)/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(query).map(([name, schema]) => ({ name, in: 'query', schema })),
    ...(route.takesIdempotencyKey ? [{ name: 'Idempotency-Key', in: 'header', schema: { type: 'string' } }] : []),
  ];
}

function operationOf(route: Route, components: Schemas): object {
  const reply = route.reply && json(convert(route.reply, 'output', components));
  const error = json(convert(replies.error, 'output', components));
  const content = route.body ? json(convert(route.body, 'input', components)) : route.takesBytes ? BYTES : undefined;
  return {
    operationId: route.operationId,
    summary: route.summary,
    parameters: parametersOf(route, components),
    requestBody: content && { required: !route.bodyFromQuery, content },
    responses: {
      200: { description: 'Done.', content: { ...reply, ...(route.givesBytes ? BYTES : {}) } },
      202: route.reply === replies.run ? { description: 'Still running.', content: reply } : undefined,
      307: route.givesBytes ? { description: 'A large body, at a presigned URL.' } : undefined,
      ...Object.fromEntries(
        Object.entries(ERRORS).map(([status, description]) => [status, { description, content: error }]),
      ),
    },
  };
}

const LINK_PAGE = {
  parameters: [{ name: 'token', in: 'path', required: true, schema: { type: 'string' } }],
  security: [],
  responses: { default: { description: 'A page for the approver.', content: { 'text/html': {} } } },
};

const LINK_FORM = {
  type: 'object',
  required: ['decision'],
  properties: { decision: { enum: ['approve', 'deny', 'edit'] }, reason: { type: 'string' } },
};

/** The OpenAPI 3.1 document, from the schemas that the routes validate with. */
export function openApiDocument(routes: readonly Route[], url: string): object {
  const schemas: Schemas = {};
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = route.path.replace('+}', '}');
    paths[path] = { ...paths[path], [route.method]: operationOf(route, schemas) };
  }
  paths['/approvals/{token}'] = {
    get: { operationId: 'showLink', summary: 'The page behind a mailed link. Never decides.', ...LINK_PAGE },
    post: {
      operationId: 'decideByLink',
      summary: "The page's form.",
      ...LINK_PAGE,
      requestBody: { required: true, content: { 'application/x-www-form-urlencoded': { schema: LINK_FORM } } },
    },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'Countersign', version: '1' },
    servers: [{ url }],
    security: [{ iam: [] }, { jwt: [] }, { local: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: {
        iam: { type: 'apiKey', in: 'header', name: 'Authorization', description: 'SigV4, service execute-api.' },
        jwt: { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' },
        local: { type: 'apiKey', in: 'header', name: 'X-Countersign-User', description: 'Local mode only.' },
      },
    },
  };
}
