import { InvalidInputError } from '../core/base/errors.js';
import { LIMITS } from '../core/base/limits.js';
import * as files from '../service/files.js';
import { type PageQuery, pageOf } from '../service/pagination.js';
import { deleteSession, getSession, listEvents } from '../service/sessions.js';
import { readBytes } from './body.js';
import { download } from './download.js';
import * as replies from './replies.js';
import { type Call, defineRoute, type Route } from './route.js';
import * as schemas from './schemas.js';

const SESSION = '/agent/sessions/{session_id}';

async function upload(
  { c, services, caller, param }: Call<unknown, unknown>,
  name: string | undefined,
): Promise<object> {
  if (name === undefined)
    throw new InvalidInputError('The artifact has no name; PUT to …/artifacts/NAME or add ?name=');
  const mime_type = c.req.header('content-type') || 'application/octet-stream';
  const version = await files.putArtifact(services, caller, param('session_id'), { name, mime_type }, () =>
    readBytes(c.req.raw, LIMITS.artifactBytes, 'split or compress the file'),
  );
  return { name, version };
}

async function artifact(
  { services, caller, param, query }: Call<{ version?: number }, unknown>,
  name: string,
): Promise<Response> {
  return download(services.blobs, () => files.findArtifact(services, caller, param('session_id'), name, query.version));
}

async function file({ services, caller, param }: Call<unknown, unknown>, path: string): Promise<Response> {
  return download(services.blobs, () => files.findFile(services, caller, param('session_id'), path));
}

function listing(field: string, list: readonly object[], query: PageQuery): object {
  const { items, next_cursor } = pageOf(list, query);
  return { [field]: items, next_cursor };
}

export const sessionRoutes: readonly Route[] = [
  defineRoute({
    method: 'get',
    path: SESSION,
    operationId: 'getSession',
    summary: "Read a session's agent, state and messages.",
    query: schemas.pageQuery,
    reply: replies.session,
    handle: ({ services, caller, param, query }) => getSession(services, caller, param('session_id'), query),
  }),
  defineRoute({
    method: 'delete',
    path: SESSION,
    operationId: 'deleteSession',
    summary: 'Delete a session with its events, artifacts and files.',
    reply: replies.deleted,
    async handle({ services, caller, param }): Promise<object> {
      await deleteSession(services, caller, param('session_id'));
      return { session_id: param('session_id'), deleted: true };
    },
  }),
  defineRoute({
    method: 'get',
    path: `${SESSION}/events`,
    operationId: 'listEvents',
    summary: 'Read the audit trail. A cursor is the seq of the last event already read.',
    query: schemas.pageQuery,
    reply: replies.events,
    handle: ({ services, caller, param, query }) => listEvents(services, caller, param('session_id'), query),
  }),
  defineRoute({
    method: 'get',
    path: `${SESSION}/artifacts`,
    operationId: 'listOrGetArtifacts',
    summary: 'List the artifacts, or with ?name= download one.',
    query: schemas.artifactQuery.extend(schemas.pageQuery.shape),
    reply: replies.artifacts,
    givesBytes: true,
    handle: async (call) =>
      call.query.name === undefined
        ? listing(
            'artifacts',
            await files.listArtifacts(call.services, call.caller, call.param('session_id')),
            call.query,
          )
        : artifact(call, call.query.name),
  }),
  defineRoute({
    method: 'put',
    path: `${SESSION}/artifacts`,
    operationId: 'putArtifactByQuery',
    summary: 'Upload an artifact named by ?name=, making the session if it is new.',
    query: schemas.artifactQuery.pick({ name: true }),
    takesBytes: true,
    reply: replies.saved,
    handle: (call) => upload(call, call.query.name),
  }),
  defineRoute({
    method: 'get',
    path: `${SESSION}/artifacts/{name+}`,
    operationId: 'getArtifact',
    summary: 'Download an artifact.',
    query: schemas.artifactQuery.pick({ version: true }),
    givesBytes: true,
    handle: (call) => artifact(call, call.param('name')),
  }),
  defineRoute({
    method: 'put',
    path: `${SESSION}/artifacts/{name+}`,
    operationId: 'putArtifact',
    summary: 'Upload an artifact, making the session if it is new.',
    takesBytes: true,
    reply: replies.saved,
    handle: (call) => upload(call, call.param('name')),
  }),
  defineRoute({
    method: 'post',
    path: `${SESSION}/uploads`,
    operationId: 'beginUpload',
    summary: 'Get a presigned URL for a large artifact. upload is null where a plain PUT takes any size.',
    body: schemas.uploadStart,
    reply: replies.uploadTicket,
    handle: ({ services, caller, param, body }) => files.beginUpload(services, caller, param('session_id'), body.size),
  }),
  defineRoute({
    method: 'post',
    path: `${SESSION}/uploads/{upload_id}`,
    operationId: 'finishUpload',
    summary: 'Make a finished presigned upload the next version of an artifact.',
    body: schemas.uploadEnd,
    reply: replies.saved,
    handle: async ({ services, caller, param, body }) => ({
      name: body.name,
      version: await files.finishUpload(services, caller, param('session_id'), param('upload_id'), body),
    }),
  }),
  defineRoute({
    method: 'get',
    path: `${SESSION}/files`,
    operationId: 'listOrGetFiles',
    summary: "List the workspace's files, or with ?path= download one.",
    query: schemas.fileQuery.extend(schemas.pageQuery.shape),
    reply: replies.files,
    givesBytes: true,
    handle: async (call) =>
      call.query.path === undefined
        ? listing('files', await files.listFiles(call.services, call.caller, call.param('session_id')), call.query)
        : file(call, call.query.path),
  }),
  defineRoute({
    method: 'get',
    path: `${SESSION}/files/{path+}`,
    operationId: 'getFile',
    summary: 'Download a workspace file.',
    givesBytes: true,
    handle: (call) => file(call, call.param('path')),
  }),
];
